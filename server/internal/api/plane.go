package api

import (
	"net/http"
	"strconv"
	"strings"
)

// A plane is a family of routes with one rule for versions. The path decides it,
// because clients send the headers of planes that they are not calling.
type plane uint8

const (
	noPlane plane = iota
	controlPlane
	discoveryPlane // the control plane, with its header optional
	workerPlane
	nativePlane  // the version is in the path
	payloadPlane // so is this one's, and its bodies are streamed
	ownPlane     // and this one's, whose bodies are JSON
)

const (
	controlHeader  = "X-Durable-Workflow-Control-Plane-Version"
	controlVersion = "2"

	workerHeader  = "X-Durable-Workflow-Protocol-Version"
	workerVersion = "1.20"
	workerMinor   = 20
)

func (p plane) announce(reply http.Header) {
	switch p {
	case controlPlane, discoveryPlane:
		reply.Set(controlHeader, controlVersion)
	case workerPlane:
		reply.Set(workerHeader, workerVersion)
	}
}

func (p plane) negotiate(request http.Header) error {
	switch p {
	case controlPlane, discoveryPlane:
		if version := request.Get(controlHeader); version != controlVersion && (version != "" || p == controlPlane) {
			return wrongVersion("control_plane_version", controlHeader, version, controlVersion)
		}
	case workerPlane:
		version := request.Get(workerHeader)
		digits, sameMajor := strings.CutPrefix(version, "1.")
		if minor, err := strconv.ParseUint(digits, 10, 8); !sameMajor || err != nil || minor > workerMinor {
			return wrongVersion("protocol_version", workerHeader, version, workerVersion)
		}
	}
	return nil
}

func wrongVersion(what, header, requested, supported string) error {
	remedy := "send the header " + header + ": " + supported
	refused := refuse(http.StatusBadRequest, "unsupported_"+what, "version %.20q is not served; %s", requested, remedy)
	if requested == "" {
		refused = refuse(http.StatusBadRequest, "missing_"+what, "the request names no version; %s", remedy)
	}
	return refused.with(struct {
		Supported   string   `json:"supported_version"`
		Requested   optional `json:"requested_version"`
		Remediation string   `json:"remediation"`
	}{supported, optional(requested), remedy})
}
