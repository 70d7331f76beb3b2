package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
)

// The official clients read the same variables.
const (
	serverVariable    = "DURABLE_WORKFLOW_SERVER_URL"
	tokenVariable     = "DURABLE_WORKFLOW_AUTH_TOKEN"
	namespaceVariable = "DURABLE_WORKFLOW_NAMESPACE"
)

// retryFor rides out a server's restart, yet soon reports one that is not there.
var retryFor = 2 * time.Second

// A target is the engine that a command is for, and how its answer is shown.
type target struct {
	server, token, namespace, db string
	runID                        string
	timeout                      time.Duration
	json                         bool
}

func (t *target) addFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&t.server, "server", "", "server's URL (default http://"+defaultAddress+") ["+serverVariable+"]")
	flags.StringVar(&t.token, "token", "", "server's token; a reader's can only read ["+tokenVariable+"]")
	flags.StringVar(&t.namespace, "namespace", "", "namespace (default: the token's, or the server's) ["+namespaceVariable+"]")
	flags.StringVar(&t.db, "db", "", "use this database directly, with no server")
	secondsVar(flags, &t.timeout, "timeout", 0, "give up after this long (default: never)")
	flags.BoolVar(&t.json, "json", false, "print JSON, one object to a line")
	cmd.MarkFlagsMutuallyExclusive("server", "db")
	completeFiles(cmd, "db")
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// A session is one command's use of an engine.
type session struct {
	printer
	ctx    context.Context
	cmd    *cobra.Command
	engine protocol.Engine
}

// run makes the body of a command out of a function that needs an engine.
func (t *target) run(body func(s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		s := &session{printer: printer{cmd.OutOrStdout(), t.json}, ctx: cmd.Context(), cmd: cmd}
		if t.timeout != 0 {
			var cancel context.CancelFunc
			s.ctx, cancel = context.WithTimeout(s.ctx, t.timeout)
			defer cancel()
			defer func() {
				if errors.Is(err, context.DeadlineExceeded) {
					err = fmt.Errorf("gave up after %v: %w", t.timeout, err)
				}
			}()
		}
		namespace := strings.ToLower(cmp.Or(t.namespace, variable(namespaceVariable)))
		if t.db == "" {
			s.engine, err = remote.Dial(remote.Config{
				URL:   cmp.Or(t.server, variable(serverVariable), "http://"+defaultAddress),
				Token: cmp.Or(t.token, variable(tokenVariable)), Namespace: namespace, RetryFor: retryFor,
			})
			if err != nil {
				return err
			}
			return body(s, args)
		}

		opened, err := openExisting(s.ctx, t.db, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, opened.Close()) }()
		namespace = cmp.Or(namespace, protocol.DefaultNamespace)
		served, err := (*engine.Engine)(opened).Served(s.ctx, namespace)
		if served == nil {
			return cmp.Or(err, usagef("there is no namespace %q", namespace))
		}
		s.engine = served
		return body(s, args)
	}
}

// printPages prints up to limit rows, or all for zero, as next gives them.
func (s *session) printPages(heading []answer, limit uint, next func(size int) (rows []answer, more bool, _ error)) error {
	for left := cmp.Or(limit, math.MaxUint); left > 0; heading = nil {
		rows, more, err := next(int(min(left, protocol.MaxListSize)))
		if err != nil {
			return err
		}
		if err := s.print(append(heading, rows...)...); err != nil || !more {
			return err
		}
		left -= uint(len(rows))
	}
	s.cmd.PrintErrln("There are more; raise --limit to see them.")
	return nil
}

// targeted returns a group whose commands each need an engine.
func targeted(name, short string, commands func(*target) []*cobra.Command) *cobra.Command {
	t := new(target)
	cmd := group(name, short, commands(t)...)
	cmd.Long = short + ".\n\n" + exitHelp
	t.addFlags(cmd)
	return cmd
}

// command returns one that takes the arguments which its usage names.
func (t *target) command(use, short string, body func(s *session, args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: asInUse, RunE: t.run(body)}
}

// An outcome says what a command did to something that has a name.
type outcome struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
}

func (o outcome) rows() [][]string { return [][]string{{o.Name + ": " + o.Outcome}} }

// conclude prints that, unless the command has failed.
func (s *session) conclude(name, done string, err error) error {
	if err != nil {
		return err
	}
	return s.print(outcome{name, done})
}
