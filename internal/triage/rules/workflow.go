package rules

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// Each CI service has a form of its own, so a workflow is read as plain YAML, and a job is known by its keys.

var workflowName = lazy.Regexp(`(?i)\.ya?ml$`)

func isJob(value any) bool {
	entries, _ := value.(map[string]any)
	return entries["steps"] != nil || entries["script"] != nil || entries["uses"] != nil
}

// yamlText prints a value in one form, without the comments of its commands.
func yamlText(value any) string {
	// What was read from YAML can be written as YAML.
	printed, _ := yaml.Marshal(value)
	return strings.Join(slices.DeleteFunc(strings.Split(string(printed), "\n"), isScriptComment), "\n")
}

// testJobs gives a workflow without the jobs that have no part in the tests. Without otherSteps, it also leaves out
// the steps that do not start them. Any other text comes back as it is.
func (s *npmScripts) testJobs(source string, otherSteps bool) string {
	var workflow map[string]any
	if yaml.Unmarshal([]byte(source), &workflow) != nil || !s.runsTests(yamlText(workflow)) {
		return source
	}
	s.dropUnrelated(workflow, otherSteps)
	return yamlText(workflow)
}

func (s *npmScripts) dropUnrelated(value any, otherSteps bool) {
	entries, _ := value.(map[string]any)
	isUnrelated := func(part any) bool { return !s.runsTests(yamlText(part)) }
	if steps, ok := entries["steps"].([]any); ok && !otherSteps {
		entries["steps"] = slices.DeleteFunc(steps, isUnrelated)
	}
	unused := map[string]any{}
	for name, job := range entries {
		if isJob(job) && isUnrelated(job) {
			unused[name] = job
			delete(entries, name)
		}
	}
	// A job comes back if one that is kept needs or extends it.
	for queue := slices.Collect(maps.Values(entries)); len(queue) > 0; queue = queue[1:] {
		keys, _ := queue[0].(map[string]any)
		for _, name := range strings.Fields(yamlText([]any{keys["needs"], keys["extends"]})) {
			if unused[name] != nil && entries[name] == nil {
				entries[name] = unused[name]
				queue = append(queue, unused[name])
			}
		}
	}
	for _, entry := range entries {
		s.dropUnrelated(entry, otherSteps)
	}
}
