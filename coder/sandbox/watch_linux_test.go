package sandbox

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"
)

func TestWatchHearsConnectionsAndLetsThemThrough(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	address := netip.MustParseAddrPort(server.Listener.Addr().String())
	if !slices.ContainsFunc(Listeners(), func(l Listener) bool { return l.Address == address }) {
		t.Errorf("%s is not among %v", address, Listeners())
	}
	eachLevel(t, func(t *testing.T, level Level) {
		s, heard := newFixture(t, level), make(chan netip.AddrPort, 10)
		s.policy.Watch = &Watch{Connect: func(to netip.AddrPort) { heard <- to }}
		s.allows("curl -s " + server.URL + " | grep 404")
		if len(heard) != 1 || <-heard != address || !s.policy.Watch.Heard() {
			t.Errorf("the connection to %s was not heard once", address)
		}
	})
}

func TestDaemonsOutliveTheirProgram(t *testing.T) {
	s := newFixture(t, None)
	s.policy.Daemons = true
	if output, exit := s.run("(sleep 0.2; echo late) &"); output != "late\n" || exit != 0 {
		t.Errorf("got %q, %d", output, exit)
	}
	if _, exit := s.run("sleep 600 & exit 7"); exit != 7 {
		t.Errorf("a failure gave %d", exit)
	}
}
