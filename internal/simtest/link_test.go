package simtest

import (
	"io"
	"net/http"
)

// A link is a process's way to the servers, through a balancer that picks one for each request.
type link struct {
	outage
	sim *sim
}

func (l *link) client() *http.Client { return &http.Client{Transport: l} }

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.isCut() || l.sim.strikes(lostRequest) {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, errInjected
	}
	response, err := l.sim.anyNode().transport.RoundTrip(request)
	if err == nil {
		response.Body = lossyBody{response.Body, l}
	}
	return response, err
}

type lossyBody struct {
	io.ReadCloser
	link *link
}

func (b lossyBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if n > 0 && (b.link.isCut() || b.link.sim.strikes(lostReply)) {
		return 0, errInjected
	}
	return n, err
}
