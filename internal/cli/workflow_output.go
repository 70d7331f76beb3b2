package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/protocol"
)

type outputRow struct {
	Name   string                `json:"name"`
	Status protocol.OutputStatus `json:"status"`
	Items  int64                 `json:"items"`
	Error  string                `json:"error,omitempty"`
}

func (o outputRow) rows() [][]string {
	return [][]string{{o.Name, string(o.Status), strconv.FormatInt(o.Items, 10), clip(o.Error)}}
}

type outputItem struct {
	Offset int64           `json:"offset"`
	Time   time.Time       `json:"timestamp"`
	Value  json.RawMessage `json:"value"`
}

func (i outputItem) rows() [][]string { return [][]string{{string(i.Value)}} }

func (t *target) outputCommand() *cobra.Command {
	var follow bool
	var from uint32
	cmd := t.aboutRun("output ID [STREAM]", "List a run's output streams, or print the items of one", func(s *session, ref protocol.RunRef, args []string) error {
		if len(args) == 0 {
			return listOutputs(s, ref)
		}
		request := protocol.ReadOutputRequest{OutputRef: protocol.OutputRef{RunRef: ref, Name: args[0]}, From: int64(from), Limit: protocol.MaxOutputBatch}
		return printOutput(s, request, follow)
	})
	cmd.Args = cobra.RangeArgs(1, 2)
	cmd.Flags().BoolVar(&follow, "follow", false, "keep printing items until the stream ends")
	cmd.Flags().Uint32Var(&from, "from", 0, "offset of the first item")
	return cmd
}

func listOutputs(s *session, ref protocol.RunRef) error {
	all, err := s.engine.ListOutputs(s.ctx, ref)
	if err != nil {
		return err
	}
	rows := s.heading("STREAM", "STATUS", "ITEMS", "ERROR")
	for _, o := range all.Outputs {
		rows = append(rows, outputRow{o.Name, o.Status(), o.Length, o.End.Error})
	}
	return s.print(rows...)
}

func printOutput(s *session, request protocol.ReadOutputRequest, follow bool) error {
	for ; ; request.Wait = follow {
		page, err := s.engine.ReadOutput(s.ctx, request)
		for _, item := range page.Items {
			if r, stored := item.Value.Reference(); stored && err == nil {
				item.Value, err = s.engine.Fetch(s.ctx, r)
			}
			if err == nil {
				err = s.print(outputItem{item.Offset, item.At.Std(), plain(item.Value)})
			}
		}
		switch request.RunID, request.From = page.RunID, page.Next; {
		case err == nil && page.Last() && page.Output.End.Error != "":
			return fmt.Errorf("%w: %s", errUnfinished, page.Output.End.Error)
		case err != nil || page.Last() || !follow && page.Next >= page.Output.Length:
			return err
		}
	}
}
