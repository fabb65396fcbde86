//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

// recordedRule is what a capable model answered, through a local relay, to the prompts that hold When.
type recordedRule struct {
	When    string
	Schema  string
	Replies []json.RawMessage
	Turns   []struct {
		Commands []string
		Text     string
	}
}

func playRecording(model *mt.Server, rules []recordedRule) {
	for _, rule := range rules {
		var replies []any
		for _, reply := range rule.Replies {
			replies = append(replies, string(reply))
		}
		var turns []mt.Answer
		for _, turn := range rule.Turns {
			turns = append(turns, mt.Shell(turn.Commands...).Saying(turn.Text))
		}
		if len(turns) > 0 {
			model.When(rule.When).Agent(turns...)
		} else {
			model.When(rule.When).Reply(rule.Schema, replies...)
		}
	}
}

func criteriaWith(result store.Result, ruling store.Ruling) (texts []string) {
	for _, step := range result.Steps {
		for _, criterion := range step.Criteria {
			if criterion.Result == ruling {
				texts = append(texts, criterion.Text)
			}
		}
	}
	return texts
}

// The recording has a refused quote and a refused pin, each with the model's second answer.
func TestARecordedReleaseCheckIsExploredPinnedAndReplayed(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("testdata/recorded")
	must(t, err)
	content, err := os.ReadFile(dir + "/replies.json")
	must(t, err)
	var recording struct{ Generate, Buggy, Fixed, Pin []recordedRule }
	must(t, json.Unmarshal(content, &recording))
	u, model := newJudgedTester(t)
	program, err := os.ReadFile(dir + "/semver")
	must(t, err)
	must(t, os.Chmod(u.Write(u.Home+"/bin/semver", string(program)), 0o700))
	u.Setenv("PATH=" + u.Home + "/bin:/usr/bin:/bin")
	runOn := func(release string, exit int) store.Result {
		u.Run("project", "edit", "shop", "--env", "DOTTED_LABELS="+release).Want(0)
		return runShop(u, exit)
	}

	playRecording(model, recording.Generate)
	u.Run("project", "new", "--name", "shop", "--path", ".", "--flow-file", dir+"/plan.txt").Want(0)
	playRecording(model, recording.Buggy)
	explored := runOn("broken", 1)
	if len(explored.Findings) != 1 || len(criteriaWith(explored, store.NotMet)) != 1 ||
		len(criteriaWith(explored, store.Met)) != 12 {
		t.Fatalf("the steps are %+v, and the findings %+v", explored.Steps, explored.Findings)
	}
	playRecording(model, recording.Fixed)
	runOn("mended", 0)
	playRecording(model, recording.Pin)
	u.Run("flow", "pin", "shop", "--yes").Want(0, "13 of the flow's 13 criteria")

	asked := len(model.Requests())
	runOn("mended", 0)
	if len(model.Requests()) > asked {
		t.Errorf("the replay asked the model %d times", len(model.Requests())-asked)
	}
	u.Setenv("PROCTOR_BASE_URL=", "PROCTOR_MODEL=", "PROCTOR_CODER=", "PROCTOR_PROVIDER=", "PROCTOR_API_KEY=")
	if unmet := criteriaWith(runOn("broken", 1),
		store.NotMet); !slices.Equal(unmet, criteriaWith(explored, store.NotMet)) {
		t.Errorf("the replay blames %q", unmet)
	}
}
