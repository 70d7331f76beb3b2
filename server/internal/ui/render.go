package ui

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/internal/release"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

//go:embed templates static
var files embed.FS

// A page is what a template is given. Each embeds a [frame].
type page interface{ framing() *frame }

// A frame is what surrounds a page. A handler sets the first part.
type frame struct {
	template string
	status   int // 200 if zero
	Title    string
	Section  string // of the navigation
	Live     bool   // whether the script keeps it up to date

	Root, Namespace, Notice, Version string
	Namespaces                       []string
	Caller                           auth.Caller
	CanAct                           bool
}

func (f *frame) framing() *frame { return f }

// Sections returns the navigation.
func (f *frame) Sections() (sections []anchor) {
	for _, name := range []string{"overview", "runs", "schedules", "workers", "effects", "stores", "storage"} {
		sections = append(sections, anchor{capital(name), f.Root + "ns/" + f.Namespace + "/" + name, name == f.Section})
	}
	return sections
}

// notices say what has just been done. A URL only chooses among them, so it cannot put words on a page.
var notices = map[string]string{
	"start": "The workflow has been started.", "join": "That id had already been started with the same input. This is its run.",
	"signal": "The signal has been sent.", "cancel": "The run has been cancelled, or asked to clean up first.", "terminate": "The run has been terminated.",
	"pause": "It has been paused.", "resume": "It has been resumed.", "retry": "It is being tried again.",
	"redrive": "This is the new run. The original is kept.", "fork": "This is the fork. The original is kept.",
	"preview": "This is a preview. Nothing has been forked yet.",
	"resolve": "The effect has been settled.", "trigger": "The schedule has been triggered.",
}

// templates holds each page's, joined with the layout and the parts that pages share.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is valid
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

func (v *visit) render(p page) {
	f := p.framing()
	f.Root, f.Caller, f.CanAct, f.Notice, f.Version = v.root(), v.caller, v.caller.Has(auth.Acting), notices[v.param("done")], release.Version()
	if v.namespace != nil {
		f.Namespace = v.namespace.Name()
	}
	if v.caller.Has(auth.Reading) && v.caller.Tenant == "" {
		f.Namespaces = v.engine.NamespaceNames()
	}
	var html bytes.Buffer
	if err := templates()[f.template].ExecuteTemplate(&html, "layout", p); err != nil {
		v.config.Logger.Error("a page could not be rendered", "path", v.r.URL.Path, "error", err)
		http.Error(v.w, "The page could not be rendered. The server's log says why.", http.StatusInternalServerError)
		return
	}
	v.send(cmp.Or(f.status, http.StatusOK), "text/html; charset=utf-8", html.Bytes())
}

func (v *visit) send(status int, contentType string, body []byte) {
	const part = 256 << 10
	v.w.Header().Set("Content-Type", contentType)
	v.w.WriteHeader(status)
	for chunk := range slices.Chunk(body, part) {
		_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(v.config.RequestTimeout))
		if _, err := v.w.Write(chunk); err != nil {
			return
		}
	}
}

func (v *visit) download(name string, text []byte) (page, error) {
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name + ".json"}))
	v.send(http.StatusOK, "application/json", text)
	return nil, nil
}

func serveAsset(v *visit) (page, error) {
	name := v.r.PathValue("file")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		return nil, refusal{http.StatusNotFound, "There is no such file."}
	}
	v.w.Header().Set("Cache-Control", "no-cache")
	v.w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(v.w, v.r, name, time.Time{}, bytes.NewReader(content))
	return nil, nil
}
