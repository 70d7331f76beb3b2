package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func namespaceCommand() *cobra.Command {
	return targeted("namespace", "Manage tenants, their retention and their quotas", func(t *target) []*cobra.Command {
		remove := t.command("delete NAME", "Delete one with all that it holds, open runs too", func(s *session, args []string) error {
			deleted, err := s.engine.DeleteNamespace(s.ctx, protocol.NamespaceRef{Name: strings.ToLower(args[0])})
			return s.conclude(args[0], fmt.Sprintf("deleted, with %d runs", deleted.Counts["runs"]), err)
		})
		remove.Flags().Bool("yes", false, "say that you mean it")
		remove.PreRunE = func(cmd *cobra.Command, _ []string) error {
			if yes, _ := cmd.Flags().GetBool("yes"); !yes {
				return usagef("this cannot be undone; add --yes if you mean it")
			}
			return nil
		}
		return []*cobra.Command{
			t.command("list", "List them, with their own settings", (*session).listNamespaces),
			t.putNamespaceCommand("create NAME", "Create one", protocol.OnlyCreate),
			t.putNamespaceCommand("update NAME", "Change the settings that are given", protocol.OnlyUpdate),
			remove,
		}
	})
}

type namespace struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Retention   string         `json:"retention,omitempty"`
	Quota       protocol.Quota `json:"quota"`
}

func namespaceOf(n protocol.Namespace) namespace {
	return namespace{n.Name, n.Description, (*retention)(&n.Retention).String(), n.Quota}
}

func (n namespace) rows() [][]string {
	q := n.Quota
	return [][]string{{
		n.Name, cmp.Or(n.Retention, "-"), limitCell(q.OpenRuns), limitCell(q.Schedules), limitCell(q.RequestsPerMinute), limitCell(q.ConcurrentRequests), clip(n.Description),
	}}
}

func limitCell(limit int) string {
	if limit == 0 {
		return "-"
	}
	return strconv.Itoa(limit)
}

func (s *session) printNamespaces(all ...protocol.Namespace) error {
	rows := s.heading("NAME", "RETENTION", "OPEN RUNS", "SCHEDULES", "REQUESTS/MIN", "CONCURRENT", "DESCRIPTION")
	for _, n := range all {
		rows = append(rows, namespaceOf(n))
	}
	return s.print(rows...)
}

func (s *session) listNamespaces([]string) error {
	reply, err := s.engine.Namespaces(s.ctx, protocol.None{})
	if err != nil {
		return err
	}
	return s.printNamespaces(reply.Namespaces...)
}

func quotaFlags(flags *pflag.FlagSet, q *protocol.Quota) {
	flags.IntVar(&q.OpenRuns, "max-open-runs", 0, "most runs that a namespace may have open")
	flags.IntVar(&q.Schedules, "max-schedules", 0, "most schedules that a namespace may have (default 10000)")
	flags.IntVar(&q.RequestsPerMinute, "max-requests-per-minute", 0, "most requests of a namespace's clients, at each server")
	flags.IntVar(&q.ConcurrentRequests, "max-concurrent-requests", 0, "most such requests under way, at each server")
}

// limitsOf returns the limit that each of those flags sets.
func limitsOf(q *protocol.Quota) map[string]*int {
	return map[string]*int{
		"max-open-runs": &q.OpenRuns, "max-schedules": &q.Schedules, "max-requests-per-minute": &q.RequestsPerMinute, "max-concurrent-requests": &q.ConcurrentRequests,
	}
}

func (t *target) putNamespaceCommand(use, short string, mode protocol.PutMode) *cobra.Command {
	var given protocol.Settings
	cmd := t.command(use, short, func(s *session, args []string) error {
		request, changed := protocol.NamespaceRequest{Name: strings.ToLower(args[0]), Mode: mode}, s.cmd.Flags().Changed
		if changed("description") {
			request.Description = &given.Description
		}
		if changed("retention") {
			request.Retention = &given.Retention
		}
		all, err := s.engine.Namespaces(s.ctx, protocol.None{})
		if err != nil {
			return err
		}
		request.Quota = new(protocol.Quota)
		if i := slices.IndexFunc(all.Namespaces, func(n protocol.Namespace) bool { return n.Name == request.Name }); i >= 0 {
			request.Quota = &all.Namespaces[i].Quota
		}
		for flag, limit := range limitsOf(&given.Quota) {
			if changed(flag) {
				*limitsOf(request.Quota)[flag] = *limit
			}
		}
		put, err := s.engine.PutNamespace(s.ctx, request)
		if err != nil {
			return err
		}
		return s.printNamespaces(put)
	})
	cmd.Flags().StringVar(&given.Description, "description", "", "what it is for")
	cmd.Flags().Var((*retention)(&given.Retention), "retention", retentionHelp+", or default for the server's")
	quotaFlags(cmd.Flags(), &given.Quota)
	return cmd
}

const retentionHelp = "how long a closed run is kept, such as 30d, 12h or forever"

// A retention may also be a bare number of days, as its variable is.
type retention time.Duration

const day = 24 * time.Hour

func (*retention) Type() string { return "duration" }

func (r *retention) String() string {
	switch d := time.Duration(*r); {
	case d == 0:
		return ""
	case d == protocol.Forever:
		return "forever"
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	default:
		return d.String()
	}
}

func (r *retention) Set(text string) error {
	d, err := time.ParseDuration(text)
	switch days, notDays := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); {
	case text == "default":
		*r = 0
	case text == "forever":
		*r = retention(protocol.Forever)
	case strings.TrimLeft(text, "0123456789") == "m":
		return fmt.Errorf("%s could be months or minutes; write it in days, or as %[1]s0s", text)
	case notDays == nil && days > 0:
		*r = retention(time.Duration(days) * day)
	case err == nil && d >= time.Second:
		*r = retention(d)
	default:
		return errors.New("want a number of days, a duration such as 30d or 12h, or forever")
	}
	return nil
}
