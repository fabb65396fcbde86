package llm

import (
	"context"
	"encoding/json"
	"regexp"
)

// Masked returns m with mask applied to what is sent and to all that comes
// back: replies, notices and errors.
func Masked(m Model, mask func(string) string) Model { return masked{m, mask} }

type masked struct {
	Model
	mask func(string) string
}

func (m masked) Complete(ctx context.Context, r Request) (Reply, error) {
	r.System, r.User = m.mask(r.System), m.mask(r.User)
	notify := r.Notify
	r.Notify = func(notice string) { tell(notify, m.mask(notice)) }
	reply, err := m.Model.Complete(ctx, r)
	reply.Text = m.maskReply(reply.Text)
	if err != nil {
		err = maskedError{err, m.mask(err.Error())}
	}
	return reply, err
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?`)

// maskReply masks each string value of a JSON reply as the text that it stands
// for, which leaves keys and numbers as the schema wants them.
func (m masked) maskReply(reply string) string {
	document := unwrap(reply)
	if !json.Valid([]byte(document)) {
		return m.mask(reply)
	}
	return jsonString.ReplaceAllStringFunc(document, func(literal string) string {
		var value string
		if json.Unmarshal([]byte(literal), &value) != nil {
			return literal // A key, with its colon.
		}
		return string(mustMarshal(m.mask(value)))
	})
}

type maskedError struct {
	cause   error
	message string
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }
