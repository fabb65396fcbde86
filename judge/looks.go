package judge

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

//go:embed looks.txt
var looksPrompt string

const (
	maxPictures     = 6
	maxLookCommands = 40
	maxLookCommand  = 300
)

// Picture is a screenshot that proctor took. Image files that the agent made are never used, since it could have
// drawn them.
type Picture struct {
	Name, Address string
	PNG           []byte
}

type looksReply struct {
	Criteria []pictureRuling `json:"criteria"`
}

type pictureRuling struct {
	Number     int          `json:"number" jsonschema:"the criterion's number"`
	AboutLooks bool         `json:"about_looks"`
	Picture    int          `json:"picture"`
	Reason     string       `json:"reason"`
	Result     store.Ruling `json:"result" enum:"met,not_met,not_shown"`
}

// Look shows m the pictures, and asks about the criteria of v that were not shown. It accepts a ruling only on a
// criterion about appearance, and marks it Seen, since no code can check it. Look returns what it spent. With an
// error, v is unchanged.
func Look(ctx context.Context, m llm.Model, c Case, pictures []Picture, v *Verdict) (cost.Usage, error) {
	isNotShown := func(criterion store.Criterion) bool { return criterion.Result == store.NotShown }
	if len(pictures) == 0 || v.Blocked != "" || !slices.ContainsFunc(v.Criteria, isNotShown) {
		return cost.Usage{}, nil
	}
	if !m.Info().TakesImages {
		return cost.Usage{}, llm.ErrNoImages
	}
	pictures = pictures[max(0, len(pictures)-maxPictures):]
	request := llm.Request{
		Name: "looks", System: looksPrompt, User: looksQuestion(c, pictures, v.Criteria),
		MaxOutput: maxReply, Notify: c.Notify,
	}
	for _, picture := range pictures {
		request.Images = append(request.Images, picture.PNG)
	}
	answer, usage, err := llm.Ask[looksReply](ctx, m, request, nil)
	if err != nil {
		return usage, err
	}
	for i := range v.Criteria {
		own := slices.DeleteFunc(slices.Clone(answer.Criteria), func(s pictureRuling) bool { return s.Number != i+1 })
		if !isNotShown(v.Criteria[i]) || len(own) != 1 {
			continue
		}
		if s := own[0]; s.AboutLooks && s.Result != store.NotShown && 1 <= s.Picture && s.Picture <= len(pictures) {
			v.Criteria[i] = store.Criterion{
				Text: v.Criteria[i].Text, Result: s.Result, Reason: text.Line(s.Reason), Seen: pictures[s.Picture-1].Name,
			}
		}
	}
	return usage, nil
}

func looksQuestion(c Case, pictures []Picture, criteria []store.Criterion) string {
	var question strings.Builder
	fmt.Fprintf(&question, "Step: %s\n%s\n\nCriteria:\n", c.Step.Title, c.Step.Do)
	for i, criterion := range criteria {
		if criterion.Result == store.NotShown {
			fmt.Fprintf(&question, "%d. %s\n", i+1, criterion.Text)
		}
	}
	question.WriteString("\nPictures:\n")
	for i, picture := range pictures {
		fmt.Fprintf(&question, "%d. %s, of %q\n", i+1, picture.Name, picture.Address)
	}
	question.WriteString("\nThe tester's commands:\n")
	for _, call := range c.Calls[max(0, len(c.Calls)-maxLookCommands):] {
		fmt.Fprintf(&question, "- %q\n", text.Head(call.Command, maxLookCommand))
	}
	return question.String()
}
