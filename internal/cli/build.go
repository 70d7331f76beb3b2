package cli

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func buildCommand() *cobra.Command {
	t := new(target)
	cmd := group("build", "Choose which version of the workers gets which runs", t.listBuildsCommand(), t.moveBuildCommand(),
		t.rolloutCommand(protocol.Promote, "Pin new runs to a build, or with the build "+unversioned+" stop pinning them"),
		t.rolloutCommand(protocol.Drain, "Leave a build's workers only the runs that are pinned to it"),
		t.rolloutCommand(protocol.Undrain, "End a build's draining"),
		t.rolloutCommand(protocol.RollBack, "Drain a build, and give new runs to the one that was promoted before it"))
	cmd.Long = cmd.Short + ".\n\n" + exitHelp
	t.addFlags(cmd)
	return cmd
}

// unversioned stands for the workers that name no build.
const unversioned = "unversioned"

func buildID(given string) (string, error) {
	if given == unversioned {
		return "", nil
	}
	return given, protocol.CheckName("the build id", given)
}

type build struct {
	Queue     string   `json:"queue"`
	ID        string   `json:"build_id"`
	State     string   `json:"state"`
	Workers   int      `json:"workers"`
	OpenRuns  int64    `json:"open_runs"`
	By        string   `json:"changed_by,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
}

func buildOf(b protocol.Build) build {
	return build{b.Queue, cmp.Or(b.Build, unversioned), b.State(), b.Live, b.OpenRuns, b.By, slices.Sorted(maps.Keys(b.Conflicts()))}
}

func (b build) rows() [][]string {
	return [][]string{{b.Queue, b.ID, b.State, strconv.Itoa(b.Workers), strconv.FormatInt(b.OpenRuns, 10), b.By, strings.Join(b.Conflicts, ", ")}}
}

func (s *session) printBuilds(builds ...protocol.Build) error {
	rows := s.heading("QUEUE", "BUILD", "STATE", "WORKERS", "PINNED RUNS", "CHANGED BY", "CODE DIFFERS IN")
	for _, b := range builds {
		rows = append(rows, buildOf(b))
	}
	return s.print(rows...)
}

func (t *target) listBuildsCommand() *cobra.Command {
	var request protocol.BuildsRequest
	cmd := &cobra.Command{Use: "list", Short: "List builds, their workers and their open runs", Args: cobra.NoArgs, RunE: t.run(func(s *session, _ []string) error {
		reply, err := s.engine.Builds(s.ctx, request)
		if err != nil {
			return err
		}
		return s.printBuilds(reply.Builds...)
	})}
	cmd.Flags().StringVar(&request.Queue, "queue", "", "only those of this queue")
	return cmd
}

func (t *target) rolloutCommand(change protocol.RolloutChange, short string) *cobra.Command {
	request := protocol.RolloutRequest{Change: change}
	cmd := &cobra.Command{Use: string(change) + " BUILD", Short: short, Args: asInUse, RunE: t.run(func(s *session, args []string) (err error) {
		if request.Build, err = buildID(args[0]); err != nil {
			return err
		}
		reply, err := s.engine.RollOut(s.ctx, request)
		if err := cmp.Or(err, reply.Refusal()); err != nil {
			return err
		}
		return s.printBuilds(reply.Build)
	})}
	cmd.Flags().StringVar(&request.Queue, "queue", protocol.DefaultQueue, "queue that the build serves")
	cmd.Flags().BoolVar(&request.Force, "force", false, "go ahead even if the build is unknown or has no live worker")
	byFlag(cmd, &request.By)
	return cmd
}

func (t *target) moveBuildCommand() *cobra.Command {
	pinned, move := protocol.ListRequest{Statuses: []protocol.Status{protocol.Running}}, protocol.InterveneRequest{Action: protocol.Move}
	force := false
	cmd := &cobra.Command{Use: "move FROM TO", Short: "Pin all of a build's open runs to another, or with " + unversioned + " to none", Args: asInUse}
	cmd.RunE = t.run(func(s *session, args []string) (err error) {
		pinned.Build = args[0]
		if move.Build, err = buildID(args[1]); err != nil {
			return err
		} else if pinned.Build == "" || pinned.Build == unversioned {
			return usagef("FROM must be a build that runs are pinned to")
		}
		if move.Build != "" && !force {
			if err := s.requireWorkers(pinned.Queue, move.Build); err != nil {
				return err
			}
		}
		for run, err := range protocol.Runs(s.ctx, s.engine, pinned) {
			if move.RunRef = run.RunRef; err == nil {
				_, err = s.engine.Intervene(s.ctx, move)
			}
			if err == nil {
				err = s.acknowledge("moved", run.WorkflowID, run.RunID)
			}
			if err != nil && !errors.Is(err, protocol.RunClosed) {
				return err
			}
		}
		return nil
	})
	cmd.Flags().StringVar(&pinned.Queue, "queue", protocol.DefaultQueue, "queue that the builds serve")
	cmd.Flags().BoolVar(&force, "force", false, "go ahead even if TO has no live worker")
	noteFlags(cmd, &move.Intervention)
	return cmd
}

func (s *session) requireWorkers(queue, build string) error {
	reply, err := s.engine.Builds(s.ctx, protocol.BuildsRequest{Queue: queue})
	if err == nil && !slices.ContainsFunc(reply.Builds, func(b protocol.Build) bool { return b.Build == build && b.Live > 0 }) {
		return protocol.Inapplicable.Errorf("build %q has no live worker on queue %q; start one, or use --force", build, queue)
	}
	return err
}
