package remote

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// Config says how to reach a server. Only the URL is required.
type Config struct {
	URL        string // of the server's root, which may have a path
	Token      string
	Namespace  string
	HTTPClient *http.Client
	// RetryFor is how long a client's call is repeated while the server is
	// unavailable: 10 s if zero, not at all if negative.
	RetryFor time.Duration
}

// Dial returns the engine that a server holds. It does no I/O.
func Dial(config Config) (protocol.Engine, error) {
	root, err := parseRoot(config.URL)
	if err != nil {
		return nil, err
	}
	header, err := config.header()
	if err != nil {
		return nil, err
	}
	server := &server{
		root: root.String(), endpoint: root.JoinPath(Path).String(), payloads: root.JoinPath(PayloadPath).String(), imports: root.JoinPath(ImportPath).String(),
		header: header, http: config.httpClient(),
	}
	return &client{batcher: batcher{server: server}, retryFor: cmp.Or(config.RetryFor, 10*time.Second)}, nil
}

// parseRoot quotes no URL that may hold a password.
func parseRoot(text string) (*url.URL, error) {
	root, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, protocol.Invalid.Errorf("the server's URL is not like http://127.0.0.1:8080: %v", errors.Unwrap(err))
	case root.Scheme != "http" && root.Scheme != "https" || root.Hostname() == "":
		return nil, protocol.Invalid.Errorf("the server's URL needs http:// or https:// and then a host")
	case root.User != nil || root.RawQuery != "" || root.Fragment != "":
		return nil, protocol.Invalid.Errorf("the server's URL cannot have a user, a query or a fragment")
	}
	return root, nil
}

func (c Config) header() (http.Header, error) {
	if err := protocol.CheckName("namespace", cmp.Or(c.Namespace, protocol.DefaultNamespace)); err != nil {
		return nil, err
	}
	if strings.ContainsFunc(c.Token, unicode.IsControl) {
		return nil, protocol.Invalid.Errorf("the token has a line break or another control character")
	}
	header := http.Header{"Content-Type": {contentType}}
	if c.Namespace != "" {
		header.Set("X-Namespace", c.Namespace)
	}
	if c.Token != "" {
		header.Set("Authorization", "Bearer "+c.Token)
	}
	return header, nil
}

func (c Config) httpClient() *http.Client {
	client := http.Client{Transport: defaultTransport}
	if c.HTTPClient != nil {
		client = *c.HTTPClient
	}
	client.Timeout = 0 // it would cut every long poll short
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client
}

// defaultTransport is shared, so that a client needs no closing.
var defaultTransport = &http.Transport{
	Proxy:                 http.ProxyFromEnvironment,
	MaxIdleConnsPerHost:   1024, // over HTTP/1, each request with a waiting call holds one
	IdleConnTimeout:       time.Minute,
	DisableCompression:    true,
	WriteBufferSize:       16 << 10,
	ReadBufferSize:        16 << 10,
	HTTP2:                 &http.HTTP2Config{SendPingTimeout: 2 * heartbeatEvery, PingTimeout: heartbeatEvery},
	ExpectContinueTimeout: time.Second,
	ForceAttemptHTTP2:     true,
	TLSHandshakeTimeout:   silenceLimit,
}
