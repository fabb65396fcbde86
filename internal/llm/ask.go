package llm

import (
	"context"
	"fmt"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	// These bound, in bytes, how much of a reply's fault is quoted to the model and to the user.
	maxErrorToModel = 1000
	maxErrorToUser  = 300
)

// Instructions is System followed by the schema, which not every server enforces.
func (r Request) Instructions() string {
	if len(r.Schema) == 0 {
		return r.System
	}
	return r.System + "\n\nAnswer with one JSON object and nothing else. Its schema:\n" + string(r.Schema)
}

// Ask gets a T from the model. A reply that fails T's schema, or check if
// there is one, is asked for once more. The usage counts even with an error.
func Ask[T any](ctx context.Context, m Model, r Request, check func(*T) error) (T, cost.Usage, error) {
	var (
		none  T
		spent cost.Usage
	)
	schema := schemaOf[T](true)
	schema.Title = r.Name
	omit(schema, r.Omit)
	r.Schema = MustMarshal(schema)
	for retried := false; ; retried = true {
		reply, err := m.Complete(ctx, r)
		spent = spent.Plus(reply.Usage)
		if err != nil {
			return none, spent, err
		}
		result, err := Decode[T](reply.Text)
		if err == nil && check != nil {
			err = check(&result)
		}
		if err == nil {
			return result, spent, nil
		}
		if retried {
			return none, spent, &InvalidReplyError{Name: r.Name, Reason: err}
		}
		r.notify(fmt.Sprintf("the model's %s was invalid (%s); asking again",
			r.Name, text.Head(text.Line(err.Error()), maxErrorToUser)))
		r.User += "\n\nYour last answer was refused: " + text.Head(err.Error(), maxErrorToModel) +
			"\nAnswer again in full, with one JSON object of the schema."
	}
}

// InvalidReplyError means that the model answered, twice, with something unusable.
type InvalidReplyError struct {
	Name   string
	Reason error
}

func (e *InvalidReplyError) Error() string {
	return fmt.Sprintf("the model's %s was invalid twice (%s); try again, or use a more capable model",
		e.Name, text.Head(text.Line(e.Reason.Error()), maxErrorToModel))
}

func (e *InvalidReplyError) Unwrap() error { return e.Reason }
