package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/metrics"
)

// Metrics returns a collector for an engine, to add to a registry of your own. Call it once,
// as it counts from then until the engine closes. docs/operations.md lists what it has.
func Metrics(e *perdure.Engine) prometheus.Collector {
	return metrics.New((*engine.Engine)(e))
}
