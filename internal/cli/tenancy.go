package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server"
)

// defaults are the flags for what a namespace has not set itself.
type defaults struct {
	retention time.Duration
	quota     protocol.Quota
	caps      [2][2]flow.Cap // by kind, for each queue and then for the namespace
}

func (d *defaults) addFlags(flags *pflag.FlagSet) {
	flags.Var((*retention)(&d.retention), "retention", retentionHelp+" (default forever)")
	quotaFlags(flags, &d.quota)
	for i, kind := range []string{"workflow", "activity"} {
		queue, namespace := &d.caps[i][0], &d.caps[i][1]
		*queue, *namespace = flow.Cap{Queue: flow.EachQueue, Workflows: i == 0, Per: time.Minute}, flow.Cap{Workflows: i == 0}
		flags.IntVar(&queue.Concurrency, kind+"-tasks-per-queue", 0, "most "+kind+" tasks under way on each queue")
		flags.IntVar(&namespace.Concurrency, kind+"-tasks-per-namespace", 0, "most "+kind+" tasks under way in each namespace")
		flags.IntVar(&queue.Rate, kind+"-tasks-per-minute", 0, "most "+kind+" tasks that start on each queue in a minute")
	}
}

func (d *defaults) applyTo(config *perdure.Config) {
	config.Retention, config.Quota = d.retention, flow.Quota(d.quota)
	config.Caps = slices.DeleteFunc(slices.Concat(d.caps[0][:], d.caps[1][:]), func(c flow.Cap) bool { return c.Concurrency == 0 && c.Rate == 0 })
}

// readPrincipals takes a list, or an object that has them by token. Its errors quote nothing, as that may be a token.
// It refuses an unknown field, since a misspelt tenant would leave a token free of any.
func readPrincipals(given string) (principals []server.Principal, _ error) {
	text, err := readText(given, os.Stdin)
	if err != nil || len(text) == 0 {
		return nil, err
	}
	type entry struct {
		server.Principal
		Label, Claims any // the Durable Workflow server's, which mean nothing here
	}
	fits := func(into any) bool {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		return json.Valid(text) && decoder.Decode(into) == nil
	}
	var listed []entry
	var byToken map[string]entry
	if !fits(&listed) && !fits(&byToken) {
		return nil, errors.New(`want JSON such as [{"token": "...", "subject": "ada", "roles": ["operator"], "tenant": "blue"}], with no other fields`)
	}
	for _, e := range listed {
		principals = append(principals, e.Principal)
	}
	for _, token := range slices.Sorted(maps.Keys(byToken)) {
		p := byToken[token].Principal
		p.Token = token
		principals = append(principals, p)
	}
	return principals, nil
}
