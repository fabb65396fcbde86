package llm

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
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
	notify := r.notify
	r.Notify = func(notice string) { notify(m.mask(notice)) }
	reply, err := m.Model.Complete(ctx, r)
	if len(r.Schema) > 0 {
		reply.Text = m.maskObjects(reply.Text)
	} else {
		reply.Text = m.mask(reply.Text)
	}
	if err != nil {
		err = maskedError{err, m.mask(err.Error())}
	}
	return reply, err
}

var jsonString = lazy.Regexp(`"(?:[^"\\]|\\.)*"(?:\s*:)?`)

// maskObjects keeps only the JSON objects of a reply. It masks each string value
// as the text that it stands for, which leaves keys and numbers as the schema wants them.
func (m masked) maskObjects(reply string) string {
	objects, err := objectsIn(reply)
	if err != nil {
		return m.mask(reply)
	}
	return jsonString().ReplaceAllStringFunc(strings.Join(objects, "\n"), func(literal string) string {
		var value string
		if json.Unmarshal([]byte(literal), &value) != nil {
			return literal // A key, with its colon.
		}
		return string(MustMarshal(m.mask(value)))
	})
}

type maskedError struct {
	cause   error
	message string
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }
