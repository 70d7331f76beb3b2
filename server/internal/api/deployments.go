package api

import (
	"cmp"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/protocol"
)

type deploymentList struct {
	Namespace   string     `json:"namespace"`
	Deployments []buildRow `json:"deployments"`
}

func listDeployments(c *call) (deploymentList, error) {
	reply, err := c.namespace.Builds(c.ctx, protocol.BuildsRequest{})
	return deploymentList{c.namespaceName, each(reply.Builds, c.showBuild)}, err
}

var deploymentName = regexp.MustCompile(`^([^/]+)/(.+?)@(.+)$`)

func (c *call) deployment(name string) (queue, build string, _ error) {
	switch parts := deploymentName.FindStringSubmatch(name); {
	case parts == nil:
		return "", "", refuse(http.StatusBadRequest, "invalid_deployment_name", "a deployment is named namespace/queue@build, not %.200q", name)
	case !strings.EqualFold(parts[1], c.namespaceName):
		return "", "", refuse(http.StatusBadRequest, "namespace_mismatch", "the deployment is not in namespace %q", c.namespaceName)
	case parts[3] == unversioned:
		return parts[2], "", nil
	default:
		return parts[2], parts[3], nil
	}
}

func describeDeployment(c *call) (out buildRow, _ error) {
	queue, build, err := c.deployment(c.r.PathValue("deployment"))
	if err != nil {
		return out, err
	}
	reply, err := c.namespace.Builds(c.ctx, protocol.BuildsRequest{Queue: queue})
	if i := slices.IndexFunc(reply.Builds, func(b protocol.Build) bool { return b.Build == build }); i >= 0 {
		return c.showBuild(reply.Builds[i]), nil
	}
	return out, cmp.Or(err, error(refuse(http.StatusNotFound, "deployment_not_found", "queue %q has no build %q", queue, build)))
}

type deploymentRequest struct {
	By    string `json:"requested_by"`
	Force bool   `json:"force"`
}

// changeDeployment takes its action from the end of the path, as the name before it has a slash.
func changeDeployment(c *call, in *deploymentRequest) (out buildRow, err error) {
	name, action := path.Split(c.r.PathValue("deployment"))
	request := protocol.RolloutRequest{Change: protocol.RolloutChange(action), By: in.By, Force: in.Force}
	if request.Queue, request.Build, err = c.deployment(strings.TrimSuffix(name, "/")); err != nil {
		return out, err
	}
	reply, err := c.namespace.RollOut(c.ctx, request)
	if len(reply.Blockages) == 0 {
		return c.showBuild(reply.Build), err
	}
	return out, refuse(http.StatusConflict, reply.Blockages[0].Reason, "%s", reply.Blockages[0].Message).with(struct {
		Outcome   string              `json:"outcome"`
		Blockages []protocol.Blockage `json:"blockages"`
	}{"rejected_" + reply.Blockages[0].Reason, reply.Blockages})
}
