package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func scheduleCommand() *cobra.Command {
	return targeted("schedule", "Start workflows at set times", func(t *target) []*cobra.Command {
		return []*cobra.Command{
			t.setScheduleCommand(), t.listSchedulesCommand(),
			t.command("describe ID", "Show one, with its next and last fires", (*session).describeSchedule),
			t.command("history ID", "Show what has happened to one, even if it has been deleted", (*session).scheduleHistory),
			t.controlCommand(protocol.PauseSchedule, "Keep one from firing", "paused"),
			t.controlCommand(protocol.ResumeSchedule, "End a pause, without catching up", "resumed"),
			t.controlCommand(protocol.DeleteSchedule, "Delete one, and leave the workflows that it has started", "deleted"),
			t.fireCommand("trigger ID", "Fire one now"),
			t.fireCommand("backfill ID FROM UNTIL", "Fire the occurrences from one time until just before another"),
		}
	})
}

func overlapFlag(cmd *cobra.Command, overlap *protocol.Overlap, fallback protocol.Overlap) {
	*overlap = fallback
	plain := strings.NewReplacer("_", "", "-", "").Replace
	cmd.Flags().Func("overlap", fmt.Sprint("`policy` while the last workflow is still open: ", protocol.Overlaps), func(text string) error {
		*overlap = protocol.Overlap(text)
		for _, known := range protocol.Overlaps {
			if strings.EqualFold(plain(text), plain(string(known))) {
				*overlap = known
			}
		}
		return nil
	})
}

func (t *target) setScheduleCommand() *cobra.Command {
	var request protocol.PutScheduleRequest
	var interval protocol.Interval
	var tags tagFlags
	plan := &request.Plan
	cmd := t.command("set ID WORKFLOW [ARGUMENT...]", "Create a schedule, or replace all that it does", func(s *session, args []string) (err error) {
		if request.ID, plan.Workflow = args[0], args[1]; interval != (protocol.Interval{}) {
			plan.Spec.Intervals = []protocol.Interval{interval}
		}
		if plan.Input, err = s.arguments(args[2:]); err != nil {
			return err
		}
		if plan.Tags, err = tags.read(s); err != nil {
			return err
		}
		put, err := s.engine.PutSchedule(s.ctx, request)
		if err != nil {
			return err
		}
		return s.print(scheduleDetail(scheduleOf(put)))
	})
	cmd.Long = cmd.Short + ".\n\n" + argumentsHelp
	cmd.Example = `  perdure schedule set nightly send-report '"sales"' --cron '0 2 * * MON-FRI' --zone Europe/Paris`
	flags := cmd.Flags()
	flags.StringArrayVar(&plan.Spec.Cron, "cron", nil, "five fields, or a word such as @daily; may be repeated")
	flags.StringVar(&plan.Spec.Zone, "zone", "", "time zone of --cron (default UTC)")
	secondsVar(flags, &interval.Every, "every", 0, "fire at each multiple of this since 1970")
	secondsVar(flags, &interval.Offset, "offset", 0, "add this to those times")
	secondsVar(flags, &plan.Jitter, "jitter", 0, "delay each fire by up to this long")
	secondsVar(flags, &plan.CatchUp, "catch-up", 0, "how late an occurrence may fire, unless it is the last to be missed (default 1m)")
	flags.Int64Var(&plan.MaxRuns, "max-runs", 0, "delete the schedule once it has started this many")
	flags.StringVar(&plan.Queue, "queue", protocol.DefaultQueue, "queue on which each run waits for a worker")
	flags.BoolVar(&request.Paused, "paused", false, "create it paused")
	overlapFlag(cmd, &plan.Overlap, protocol.Skip)
	placementFlags(cmd, &plan.Terms.Placement)
	tags.add(cmd)
	byFlag(cmd, &request.By)
	cmd.MarkFlagsOneRequired("cron", "every")
	return cmd
}

func (t *target) controlCommand(control protocol.ScheduleControl, short, done string) *cobra.Command {
	request := protocol.ControlScheduleRequest{Control: control, Note: new(string)}
	cmd := t.command(string(control)+" ID", short, func(s *session, args []string) error {
		request.ID = args[0]
		_, err := s.engine.ControlSchedule(s.ctx, request)
		return s.conclude(request.ID, done, err)
	})
	cmd.Flags().StringVar(request.Note, "reason", "", "why, for the schedule's note")
	byFlag(cmd, &request.By)
	return cmd
}

func (t *target) fireCommand(use, short string) *cobra.Command {
	var request protocol.FireRequest
	cmd := t.command(use, short, func(s *session, args []string) error {
		request.ID = args[0]
		for i, text := range args[1:] {
			at, err := time.Parse(time.RFC3339, text)
			if err != nil {
				if at, err = time.Parse(time.DateOnly, text); err != nil {
					return usagef("%.40q is not a time such as 2026-01-31 or 2026-01-31T09:00:00Z", text)
				}
			}
			*[]*history.Time{&request.From, &request.To}[i] = max(history.TimeOf(at), 1)
		}
		reply, err := s.engine.FireSchedule(s.ctx, request)
		if err != nil {
			return err
		}
		rows := s.heading("OCCURRENCE", "OUTCOME", "WORKFLOW", "WHY")
		for _, f := range reply.Fires {
			rows = append(rows, fireOf(f))
		}
		return s.print(rows...)
	})
	overlapFlag(cmd, &request.Overlap, "")
	byFlag(cmd, &request.By)
	return cmd
}
