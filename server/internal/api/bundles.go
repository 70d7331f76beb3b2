package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
)

func (a *API) export(c *call) (reply, error) {
	ref, err := c.run()
	if err != nil {
		return nil, err
	}
	text, err := bundle.Export(c.ctx, c.namespace, ref, bundle.Signer{Key: a.config.SigningKey, KeyID: a.config.SigningKeyID}, time.Now())
	return replyFunc(func(o *objectWriter) { o.member(text[1 : len(text)-1]) }), err
}

func (a *API) importBundle(c *call) (out remote.ImportReply, err error) {
	if c.query("signing_key") != "" {
		return out, refuse(http.StatusUnprocessableEntity, "signing_key_in_query", "send the key in the body, as a URL may be logged")
	}
	text, err := bundle.Text(bytes.NewReader(c.body))
	if err != nil {
		return out, err
	}
	var in remote.ImportRequest
	if err := json.Unmarshal(text, &in); errors.As(err, new(*json.UnmarshalTypeError)) && in.Bundle != nil {
		return out, decode("application/json", text, &in) // which names the field
	} else if in.Bundle == nil { // it is the bundle itself, whole or not
		in = remote.ImportRequest{Bundle: text}
	}
	request := protocol.ImportRequest{
		Bundle: in.Bundle, DryRun: c.flag("dry_run") || in.DryRun, By: c.optionalName("requested_by", in.By),
		SigningKey: cmp.Or(in.SigningKey, a.config.SigningKey), RequireSignature: c.flag("require_signature") || in.RequireSignature,
	}
	if err := c.err(); err != nil {
		return out, err
	}
	reply, err := c.namespace.Import(c.ctx, request)
	if err != nil {
		return out, err
	}
	if c.block.WorkflowID, c.block.RunID = reply.WorkflowID, reply.RunID.String(); reply.Status == protocol.Imported {
		c.status = http.StatusCreated
	}
	return remote.ImportReply{Status: reply.Status, WorkflowID: reply.WorkflowID, RunID: c.block.RunID, Warnings: append([]string{}, reply.Warnings...)}, nil
}
