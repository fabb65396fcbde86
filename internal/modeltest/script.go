package modeltest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Script decides the answers of a Server or a Fake, and records the requests.
// Rules made with When beat the others; among equals the newest wins.
type Script struct {
	mutex    sync.Mutex
	rules    []*rule
	failures []Answer
	requests []Request
}

type rule struct {
	// name is the schema's, or empty for an agent.
	name     string
	contains []string
	replies  []any
	used     int
}

// Case scripts the requests whose prompt contains some texts.
type Case struct {
	script   *Script
	contains []string
}

// When narrows a rule to prompts that contain all of texts. Tool results are not searched.
func (s *Script) When(texts ...string) Case { return Case{s, texts} }

// Reply answers supervisor calls for the named schema, in order; the last reply
// repeats. A reply is a string (sent as it is), an Answer, a func(Request) any,
// or any other value (sent as JSON).
func (s *Script) Reply(name string, replies ...any) { s.When().Reply(name, replies...) }

// Agent scripts an agent's turns. The number of tool results in a request picks
// the turn, so one script serves any number of agents at once. After the last
// turn the model says "Done."
func (s *Script) Agent(turns ...Answer) { s.When().Agent(turns...) }

// Reply is Script.Reply for the matching prompts.
func (c Case) Reply(name string, replies ...any) { c.add(name, replies) }

// Agent is Script.Agent for the matching prompts.
func (c Case) Agent(turns ...Answer) {
	c.AgentFunc(func(r Request) Answer {
		answered := 0
		for _, turn := range turns {
			if answered >= len(r.Results) {
				return turn
			}
			answered += len(turn.calls)
		}
		return Say("Done.")
	})
}

// AgentFunc plays an agent whose turns depend on the results so far.
func (c Case) AgentFunc(turn func(Request) Answer) {
	c.add("", []any{func(r Request) any { return turn(r) }})
}

func (c Case) add(name string, replies []any) {
	c.script.mutex.Lock()
	defer c.script.mutex.Unlock()
	c.script.rules = append(c.script.rules, &rule{name: name, contains: c.contains, replies: replies})
}

// Next gives these answers to the next requests, whatever they ask.
func (s *Script) Next(answers ...Answer) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.failures = append(s.failures, answers...)
}

// Requests returns all requests so far.
func (s *Script) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// Named returns the requests for one schema; "" gives those of agents.
func (s *Script) Named(name string) []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Name != name })
}

func (s *Script) answer(r Request) Answer {
	a := answerTo(r, s.pick(r))
	if a.inputTokens == 0 {
		a.inputTokens = max(len(r.Body), len(r.Prompt))/4 + 1
		a.outputTokens = 20
	}
	return a
}

func (s *Script) pick(r Request) any {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.requests = append(s.requests, r)
	if len(s.failures) > 0 {
		next := s.failures[0]
		s.failures = s.failures[1:]
		return next
	}
	var best *rule
	for _, candidate := range s.rules {
		if candidate.matches(r) && (best == nil || len(candidate.contains) >= len(best.contains)) {
			best = candidate
		}
	}
	if best == nil {
		return Status(http.StatusBadRequest,
			fmt.Sprintf("modeltest: nothing is scripted for %q (empty means an agent)", r.Name))
	}
	best.used++
	return best.replies[min(best.used, len(best.replies))-1]
}

func (r *rule) matches(request Request) bool {
	missing := func(text string) bool { return !strings.Contains(request.Prompt, text) }
	return r.name == request.Name && !slices.ContainsFunc(r.contains, missing)
}
