package e2e

import (
	"os"
	"testing"
)

func TestARunOfAFileIsResumedAndRepeatedAsTheFileNowIs(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	step := func(id, script string) string {
		return "  - {id: " + id + ", title: " + id + ", checks: [{run: '" + script + "'}]}\n"
	}
	file := u.Home + "/flow.yaml"
	u.Write(file, "steps:\n"+step("one", "test $MODE = on")+step("two", "false"))
	first := u.Run("test", file, "--env", "MODE=on", "--json").Want(1).Result()

	u.Write(file, "steps:\n"+step("one", "test $MODE = on")+step("two", "true")+step("three", "false"))
	resumed := u.Run("run", "resume", first.ID, "--json").Want(1).Result()
	wantSteps(t, resumed, "one=passed two=passed three=failed")
	if resumed.Steps[0].CarriedFrom != first.ID || resumed.ProjectID != first.ProjectID {
		t.Errorf("the unchanged step was not carried over: %+v", resumed.Steps[0])
	}

	u.Write(file, "steps:\n"+step("one", "test $MODE = off")+step("two", "true"))
	wantSteps(t, u.Run("run", "resume", first.ID, "--json").Want(1).Result(), "one=failed two=passed")

	u.Write(file, "steps:\n"+step("four", "test $MODE = on"))
	wantSteps(t, u.Run("run", "start", first.ProjectID, "--json").Want(0).Result(), "four=passed")

	u.Write(file, "steps: [")
	u.Run("run", "resume", first.ID).Want(2, "flow.yaml")

	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	wantSteps(t, u.Run("run", "start", first.ProjectID, "--json").Want(0).Result(), "four=passed")
}
