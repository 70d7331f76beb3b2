package cli

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	signingKeyVariable   = "DW_V2_HISTORY_EXPORT_SIGNING_KEY"
	signingKeyIDVariable = signingKeyVariable + "_ID"
	signingHelp          = "\n\nBundles are signed and checked with the key in " + signingKeyVariable + ", if that is set."
)

func (t *target) exportCommand() *cobra.Command {
	cmd := t.aboutRun("export ID", "Print a run as a bundle, with its large values", func(s *session, ref protocol.RunRef, _ []string) error {
		text, err := bundle.Export(s.ctx, s.engine, ref, bundle.Signer{Key: variable(signingKeyVariable), KeyID: variable(signingKeyIDVariable)}, time.Now())
		if err == nil {
			_, err = s.out.Write(append(text, '\n'))
		}
		return err
	})
	cmd.Long, cmd.Example = cmd.Short+"."+signingHelp, "  perdure workflow export order-42 > order-42.json"
	t.runFlag(cmd)
	return cmd
}

// readBundle takes - for standard input.
func readBundle(cmd *cobra.Command, name string) ([]byte, error) {
	if name == "-" {
		return bundle.Text(cmd.InOrStdin())
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, usageError{err}
	}
	defer file.Close()
	return bundle.Text(file)
}

type imported struct {
	receipt
	Warnings []string `json:"warnings,omitempty"`
}

func (i imported) rows() [][]string {
	rows := i.receipt.rows()
	for _, warning := range i.Warnings {
		rows = append(rows, []string{"warning: " + warning})
	}
	return rows
}

func (t *target) importCommand() *cobra.Command {
	var request protocol.ImportRequest
	cmd := &cobra.Command{Use: "import FILE", Short: "Store the run of a bundle, whole or not at all", Args: asInUse}
	cmd.Long = cmd.Short + ". An open run carries on. A server wants its admin token." + signingHelp
	cmd.RunE = t.run(func(s *session, args []string) (err error) {
		if request.Bundle, err = readBundle(cmd, args[0]); err != nil {
			return err
		}
		request.SigningKey = variable(signingKeyVariable)
		reply, err := s.engine.Import(s.ctx, request)
		if err != nil {
			return err
		}
		return s.print(imported{receipt{strings.ReplaceAll(string(reply.Status), "_", " "), reply.WorkflowID, reply.RunID.String()}, reply.Warnings})
	})
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "check all that can be, and store nothing")
	cmd.Flags().BoolVar(&request.RequireSignature, "require-signature", false, "refuse it unless there is a key, and that signed it")
	byFlag(cmd, &request.By)
	return cmd
}

type verified struct {
	receipt
	Events    int              `json:"events"`
	Signature bundle.Signature `json:"signature"`
}

func (v verified) rows() [][]string {
	return [][]string{{fmt.Sprintf("%s, %d events, signature: %s", v.receipt.rows()[0][0], v.Events, v.Signature)}}
}

func (t *target) verifyCommand() *cobra.Command {
	var trust bundle.Trust
	cmd := &cobra.Command{Use: "verify FILE", Short: "Check that a bundle is whole, with no server", Args: asInUse}
	cmd.Long = cmd.Short + "." + signingHelp
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := readBundle(cmd, args[0])
		if err != nil {
			return err
		}
		trust.Key = variable(signingKeyVariable)
		b, err := bundle.Read(bytes.NewReader(text), trust)
		if err != nil {
			return err
		}
		return printer{cmd.OutOrStdout(), t.json}.print(verified{receipt{"whole", b.WorkflowID, b.RunID.String()}, len(b.Events), b.Signature})
	}
	cmd.Flags().BoolVar(&trust.RequireSignature, "require-signature", false, "refuse it unless there is a key, and that signed it")
	return cmd
}
