package ui

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/server/internal/auth"
)

const sessionTerm = 12 * time.Hour

// returnable matches where a sign-in may lead, which is never another site.
var returnable = regexp.MustCompile(`^ns/[\w.-]+/[a-z-]+(\?[[:graph:]]*)?$`)

type signInPage struct {
	frame
	Problem string
}

// cookieName has the port, as a browser gives all of a host's ports the same cookies.
func (v *visit) cookieName() string { return "perdure_session" + (&url.URL{Host: v.r.Host}).Port() }

func (v *visit) session() auth.Caller {
	for _, cookie := range v.r.CookiesNamed(v.cookieName()) { // a server under a shorter prefix has one too
		if caller := v.config.Keys.FindSession(cookie.Value, v.now.Std()); caller.Roles != 0 {
			return caller
		}
	}
	return auth.Caller{}
}

// setSession names no path, so that the browser takes the prefix under which the pages are mounted.
func (v *visit) setSession(session string, term time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(), Value: session, MaxAge: int(term.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https://"), // as behind a proxy
	})
}

func askToken(v *visit) (page, error) {
	if len(v.config.Keys) == 0 {
		return v.redirect("./")
	}
	return &signInPage{frame: frame{template: "sign-in", Title: "Sign in"}}, nil
}

func signIn(v *visit) (page, error) {
	token := v.r.PostFormValue("token")
	refused := &signInPage{frame{template: "sign-in", Title: "Sign in", status: http.StatusForbidden}, "That is not one of this server's tokens."}
	switch caller := v.config.Keys.Find(token); {
	case caller.Roles == 0:
		return refused, nil
	case !caller.Has(auth.Reading):
		refused.Problem = "That is a worker's token. Use a reader's, an operator's or an admin's."
		return refused, nil
	}
	v.setSession(auth.Session(token, v.now.Std().Add(sessionTerm)), sessionTerm)
	return v.redirect("./" + returnable.FindString(v.param("next")))
}

func signOut(v *visit) (page, error) {
	v.setSession("", -time.Second)
	return v.redirect("sign-in")
}
