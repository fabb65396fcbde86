package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
)

// Each testdata/store-v* is a data folder that a release wrote, with what that
// release's commands printed for it. They are never regenerated.
func TestReleasedStoresOpenWhole(t *testing.T) {
	fixtures, _ := filepath.Glob("testdata/store-v*")
	if len(fixtures) == 0 {
		t.Fatal("no fixture was found")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			t.Parallel()
			u := proctortest.New(t)
			var printed map[string]any
			recorded, err := os.ReadFile(fixture + "/printed.json")
			if err == nil {
				err = json.Unmarshal(recorded, &printed)
			}
			if err == nil {
				err = os.CopyFS(u.Data, os.DirFS(fixture+"/data"))
			}
			if err != nil {
				t.Fatal(err)
			}
			readWhole := func() {
				for command, want := range printed {
					var got any
					u.Run(append(strings.Fields(command), "--json")...).Want(0).Decode(&got)
					if lost := firstLoss(command, want, got); lost != "" {
						t.Error(lost)
					}
				}
			}
			readWhole()
			// This deletes nothing, but as a write it raises the format.
			u.Run("run", "prune").Want(0, "Deleted 0 runs")
			readWhole()
			u.Run("run", "follow", "last").Want(1, "cat cart.json")
			u.Run("flow", "undo", "shop").Want(0, "revision 1")
		})
	}
}

// firstLoss names a value of want that got lacks. Later versions may add fields.
func firstLoss(path string, want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if lost := firstLoss(path+"."+name, value, fields[name]); lost != "" {
				return lost
			}
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return fmt.Sprintf("%s has %d items, and had %d", path, len(items), len(want))
		}
		for i := range want {
			if lost := firstLoss(fmt.Sprintf("%s[%d]", path, i), want[i], items[i]); lost != "" {
				return lost
			}
		}
	default:
		if want != got {
			return fmt.Sprintf("%s is %v, and was %v", path, got, want)
		}
	}
	return ""
}
