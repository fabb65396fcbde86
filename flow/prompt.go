package flow

import (
	"fmt"
	"strings"

	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	// maxOutline limits the cost of the outline, however large the model's context is.
	maxOutline = 24 << 10
)

// Context is what a model is told beside the plan or the instruction.
type Context struct {
	// Outline describes the repositories; it is trimmed to fit.
	Outline string
	// Notes are the project's notes.
	Notes string
	// Variables names the variables that the project already provides.
	Variables []string
	// Notify, if set, receives messages about retries and about anything that the user should check.
	Notify func(string)
}

func (c Context) notify(format string, args ...any) {
	if c.Notify != nil {
		c.Notify(fmt.Sprintf(format, args...))
	}
}

// buildRequest completes request with task, the project's notes and as much of the outline as fits. If the task alone
// is too long, the error ends with remedy.
func (c Context) buildRequest(m llm.Model, request llm.Request, task, remedy string) (llm.Request, error) {
	task = llm.Section("project_notes", c.Notes) +
		llm.Section("variables_already_set", strings.Join(c.Variables, " ")) + task
	room := llm.PromptBudget(m, request.MaxOutput) - len(request.Instructions()) - llm.RetryRoom
	if len(task) > room {
		return request,
			fmt.Errorf(
				"%w: it takes %s and there is room for %s; %s, or use a model with a larger context (context_tokens in config.yaml)",
				llm.ErrTooLong,
				text.Size(int64(len(task))),
				text.Size(int64(max(room, 0))),
				remedy,
			)
	}
	outline := llm.Section("repository_outline", c.Outline)
	if limit := min(room-len(task), maxOutline); len(outline) > limit {
		const ending = "(trimmed)\n</repository_outline>\n"
		outline = outline[:max(0, limit-len(ending))]
		outline = outline[:strings.LastIndex(outline, "\n")+1]
		if outline != "" {
			outline += ending
		}
	}
	request.User = outline + task
	request.Notify = c.Notify
	return request, nil
}
