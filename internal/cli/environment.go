package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// variables gives the flag that each of the Durable Workflow server's variables
// stands for. Their names here lack the DW_ in front.
var variables = map[string]string{
	"AUTH_TOKEN":                        "token",
	"WORKER_TOKEN":                      "worker-token",
	"READER_TOKEN":                      "reader-token",
	"PRINCIPAL_TOKENS":                  "principals",
	"OPERATOR_TOKEN":                    "operator-token",
	"ADMIN_TOKEN":                       "admin-token",
	"V2_HISTORY_EXPORT_SIGNING_KEY":     "signing-key",
	"V2_HISTORY_EXPORT_SIGNING_KEY_ID":  "signing-key-id",
	"DEFAULT_NAMESPACE":                 "default-namespace",
	"MAX_PAYLOAD_BYTES":                 "max-request-size",
	"V2_LIMIT_COMMAND_BATCH_SIZE":       "max-commands",
	"MAX_PENDING_ACTIVITIES":            "max-pending-activities",
	"V2_LIMIT_PENDING_ACTIVITIES":       "max-pending-activities",
	"MAX_PENDING_CHILDREN":              "max-pending-children",
	"V2_LIMIT_PENDING_CHILDREN":         "max-pending-children",
	"V2_LIMIT_PENDING_TIMERS":           "max-pending-timers",
	"V2_LIMIT_PENDING_SIGNALS":          "max-pending-signals",
	"V2_LIMIT_PENDING_UPDATES":          "max-pending-updates",
	"MAX_HISTORY_EVENTS":                "max-history-events",
	"WORKER_POLL_TIMEOUT":               "poll-timeout",
	"WORKFLOW_TASK_TIMEOUT":             "workflow-task-timeout",
	"ACTIVITY_TASK_TIMEOUT":             "activity-task-timeout",
	"WORKER_HEARTBEAT_INTERVAL_SECONDS": "heartbeat-interval",
	"COMPRESSION_ENABLED":               "compress",

	"EXTERNAL_PAYLOAD_FOLDER":                     "payload-folder",
	"EXTERNAL_PAYLOAD_THRESHOLD_BYTES":            "payload-threshold",
	"EXTERNAL_PAYLOAD_MAX_BYTES":                  "payload-max-size",
	"EXTERNAL_PAYLOAD_MAX_BYTES_PER_NAMESPACE":    "payload-namespace-bytes",
	"EXTERNAL_PAYLOAD_MAX_OBJECTS_PER_NAMESPACE":  "payload-namespace-objects",
	"EXTERNAL_PAYLOAD_COMPLETION_MAX_BYTES":       "payload-completion-size",
	"EXTERNAL_PAYLOAD_UPLOAD_EXPIRY":              "payload-upload-expiry",
	"EXTERNAL_PAYLOAD_REQUEST_TIMEOUT":            "payload-timeout",
	"EXTERNAL_PAYLOAD_S3_BUCKET":                  "s3-bucket",
	"EXTERNAL_PAYLOAD_S3_REGION":                  "s3-region",
	"EXTERNAL_PAYLOAD_S3_ENDPOINT":                "s3-endpoint",
	"EXTERNAL_PAYLOAD_S3_USE_PATH_STYLE_ENDPOINT": "s3-path-style",
	"EXTERNAL_PAYLOAD_S3_ACCESS_KEY_ID":           "s3-access-key-id",
	"EXTERNAL_PAYLOAD_S3_SECRET_ACCESS_KEY":       "s3-secret-access-key",
	"EXTERNAL_PAYLOAD_S3_SESSION_TOKEN":           "s3-session-token",
	"STORAGE_ADMISSION_FILE":                      "admission-file",
	"STORAGE_ADMISSION_SOURCE":                    "admission-source",
	"STORAGE_ADMISSION_MAX_AGE_SECONDS":           "admission-max-age",

	"HISTORY_RETENTION_DAYS":                        "retention",
	"NAMESPACE_MAX_REQUESTS_PER_MINUTE":             "max-requests-per-minute",
	"NAMESPACE_MAX_CONCURRENT_REQUESTS":             "max-concurrent-requests",
	"WORKFLOW_TASK_MAX_ACTIVE_LEASES_PER_QUEUE":     "workflow-tasks-per-queue",
	"WORKFLOW_TASK_MAX_ACTIVE_LEASES_PER_NAMESPACE": "workflow-tasks-per-namespace",
	"WORKFLOW_TASK_MAX_DISPATCHES_PER_MINUTE":       "workflow-tasks-per-minute",
	"ACTIVITY_TASK_MAX_ACTIVE_LEASES_PER_QUEUE":     "activity-tasks-per-queue",
	"ACTIVITY_TASK_MAX_ACTIVE_LEASES_PER_NAMESPACE": "activity-tasks-per-namespace",
	"ACTIVITY_TASK_MAX_DISPATCHES_PER_MINUTE":       "activity-tasks-per-minute",
}

// A variable about auth cannot be ignored, as whoever set it relies on it. These
// values ask for nothing more than tokens give.
var (
	aboutAuth  = regexp.MustCompile(`^(AUTH|PRINCIPAL|RUNTIME_CREDENTIALS)_|SIGNATURE_KEY$`)
	servedAuth = regexp.MustCompile(`(?i)^(AUTH_DRIVER=(token|none)|AUTH_BACKWARD_COMPATIBLE=(true|1)|RUNTIME_CREDENTIALS_ENABLED=(false|0))$`)
)

func nameVariables(flags *pflag.FlagSet) {
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		if flag := flags.Lookup(variables[variable]); flag != nil {
			flag.Usage += " [DW_" + variable + "]"
		}
	}
}

// readEnvironment sets the flags that the command line did not.
func readEnvironment(flags *pflag.FlagSet, environ []string) error {
	type setting struct{ variable, value string }
	settings := map[string]setting{}
	for _, prefix := range []string{"WORKFLOW_SERVER_", "DW_"} { // the older name gives way
		for _, entry := range environ {
			variable, value, _ := strings.Cut(entry, "=")
			// A file of variables that was saved on Windows leaves a carriage return.
			if name, ok := strings.CutPrefix(variable, prefix); ok && strings.TrimSpace(value) != "" {
				settings[name] = setting{variable, strings.TrimSpace(value)}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		switch s, flag := settings[name], variables[name]; {
		case flags.Lookup(cmp.Or(flag, "admin-token")) == nil: // it is not for this command
		// An empty --token must not turn off the auth that a variable asks for.
		case flag != "" && (!flags.Changed(flag) || flags.Lookup(flag).Value.String() == ""):
			if err := flags.Set(flag, s.value); err != nil {
				return usagef("%s: %w", s.variable, err)
			}
		case flag == "" && aboutAuth.MatchString(name) && !servedAuth.MatchString(name+"="+s.value):
			return usagef("%s asks for a kind of auth that Perdure does not have; unset it and use tokens", s.variable)
		}
	}
	return nil
}

// seconds is a duration that may also be a bare number, as the variables are.
type seconds time.Duration

func secondsVar(flags *pflag.FlagSet, d *time.Duration, name string, value time.Duration, usage string) {
	*d = value
	flags.Var((*seconds)(d), name, usage)
}

func (*seconds) Type() string { return "duration" }

func (s *seconds) String() string {
	if *s == 0 {
		return "" // help then shows no default
	}
	return time.Duration(*s).String()
}

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	} else if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil {
		text = fmt.Sprint(24*days, "h")
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return errors.New("want a positive number of seconds, or a duration such as 90s or 5m")
	}
	*s = seconds(d)
	return nil
}
