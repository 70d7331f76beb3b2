package cli_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestServeRefusesWrongFlags(t *testing.T) {
	refuses(t, "--log-level takes", "--log-level=loud")
	refuses(t, "--log-format takes", "--log-format=xml")
	refuses(t, "--listen", "--listen=127.0.0.1")
	refuses(t, "--db is empty", "--db=")
	refuses(t, "positive", "--poll-timeout=0")
	refuses(t, "tls-key", "--tls-cert=cert.pem")
	refuses(t, "--tls-cert is empty", "--tls-cert=", "--tls-key=")
}

func TestServeNeedsATokenBeyondLoopback(t *testing.T) {
	// The port is taken, so binding it first would give another error. The
	// certificate is missing, so that nothing is bound past the check either.
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for _, host := range []string{"", "0.0.0.0", "::"} {
		flags := []string{"--listen", net.JoinHostPort(host, port), "--tls-cert", missing, "--tls-key", missing}
		refuses(t, "set a token with DW_AUTH_TOKEN", flags...)
		refuses(t, "missing.pem", append(flags, "--worker-token=t")...)
	}
}

func TestServeReportsAPortThatIsTaken(t *testing.T) {
	address := strings.TrimPrefix(serve(t).url, "http://")
	second := launch(t, "--listen", address)
	second.stop().fails(1, address)
	wantNoFile(t, second.db)
}

func TestDemoRunsOnAScratchDatabaseThatItRemoves(t *testing.T) {
	refuses(t, "[db demo] were all set", "--demo", "--ui")
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	d := serve(t, "--demo")
	for status := 0; status != http.StatusOK; time.Sleep(10 * time.Millisecond) {
		response, err := d.http.Get(d.url + "/ns/default/run?id=order-1001")
		must(t, err)
		status = response.StatusCode
		response.Body.Close()
	}
	during, _ := filepath.Glob(filepath.Join(scratch, "*", "perdure.db"))
	stopped := d.stop()
	if left, _ := os.ReadDir(scratch); len(during) != 1 || stopped.code != 0 || len(left) > 0 {
		t.Errorf("it used %v, exited with %d and left %v: %s", during, stopped.code, left, stopped.stderr)
	}
}

func TestServeTLS(t *testing.T) {
	// This lends its certificate, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	d := serve(t, "--tls-cert", savePEM(t, "CERTIFICATE", lender.Certificate().Raw), "--tls-key", savePEM(t, "PRIVATE KEY", key))
	d.http = lender.Client()
	if status, reply := d.send(d.request(t.Context(), http.MethodGet, "/api/ready", "")); status != http.StatusOK || !strings.HasPrefix(d.url, "https://") {
		t.Errorf("%s answers %d %v", d.url, status, reply)
	}
	d.workflow("list").fails(3, "certificate")
}

func savePEM(t *testing.T, kind string, der []byte) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "file.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func TestServeLogsJSONWithNoToken(t *testing.T) {
	d := serve(t, "--log-format=json", "--log-level=debug", "--token=secret")
	d.workflow("start", "echo", "--token=secret").succeeds()
	d.workflow("start", "echo", "--token=secret-mistyped").fails(4, "token")
	log := d.stop().stderr
	var messages []string
	for line := range strings.Lines(log) {
		var record struct{ Time, Level, Msg string }
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time == "" || record.Level == "" {
			t.Errorf("not a record (%v): %s", err, line)
		}
		messages = append(messages, record.Msg)
	}
	if !slices.Contains(messages, "serving") || !slices.Contains(messages, "shutting down") || strings.Contains(log, "secret") {
		t.Errorf("it logged\n%s", log)
	}
}

func TestShutdownEndsALongPollAndKeepsWhatWasAcknowledged(t *testing.T) {
	d := serve(t)
	d.workflow("start", "await", "--id=a").succeeds()
	d.workflow("signal", "a", "answer", "42").succeeds()
	d.register()

	// "100 Continue" shows that the poll has reached its handler.
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { go d.stop() }})
	poll := d.request(ctx, http.MethodPost, "/api/worker/activity-tasks/poll", `{"worker_id":"w","task_queue":"idle","timeout_seconds":60}`)
	poll.Header.Set("Expect", "100-continue")
	// One that had not yet begun to wait is told to come back.
	if status, reply := d.send(poll); reply["poll_status"] != "empty" && status != http.StatusServiceUnavailable {
		t.Errorf("the poll ended with %d %v", status, reply)
	}
	if exit := d.stop(); exit.code != 0 || strings.Contains(exit.stderr, "cut off") {
		t.Errorf("exit code %d\n%s", exit.code, exit.stderr)
	}

	serve(t, "--db", d.db).workflow("history", "a", "--json").has("event_type", `"WorkflowStarted"`, `"SignalReceived"`)
}
