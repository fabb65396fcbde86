package report

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/store"
)

// maxScreenshotBytes bounds the pictures in one file, so that it can still be sent by mail.
const maxScreenshotBytes = 16 << 20

// WithScreenshots returns the run with its pictures in their artifacts' Data, those of failures first, up to the
// limit of one report. It opens the paths in the record, so the record must come from this machine's store.
func WithScreenshots(s store.SuiteResult) store.SuiteResult {
	s.Result = withOwnArtifacts(s.Result)
	s.Runs = slices.Clone(s.Runs)
	for i, f := range s.Runs {
		s.Runs[i].Result = withOwnArtifacts(f.Result)
		s.Runs[i].Earlier = nil
		for _, attempt := range f.Earlier {
			s.Runs[i].Earlier = append(s.Runs[i].Earlier, withOwnArtifacts(attempt))
		}
	}
	room := maxScreenshotBytes
	for _, artifact := range pictures(s) {
		if artifact.Data == nil && artifact.Size <= room {
			if content, err := os.ReadFile(artifact.Path); err == nil && len(content) <= room && imageType(content) != "" {
				artifact.Data = content
			}
		}
		room -= len(artifact.Data)
	}
	return s
}

func withOwnArtifacts(r store.Result) store.Result {
	r.Steps = slices.Clone(r.Steps)
	for i, step := range r.Steps {
		r.Steps[i].Artifacts = slices.Clone(step.Artifacts)
	}
	return r
}

// pictures lists the artifacts that are pictures. Those of steps that went wrong come first, since a report may not
// have room for all.
func pictures(s store.SuiteResult) []*store.Artifact {
	var first, rest []*store.Artifact
	for _, f := range Flows(s) {
		for _, step := range slices.Concat(f.Steps, failedAttempt(f).Steps) {
			for i, artifact := range step.Artifacts {
				switch {
				case !isPicture(artifact):
				case step.WentWrong():
					first = append(first, &step.Artifacts[i])
				default:
					rest = append(rest, &step.Artifacts[i])
				}
			}
		}
	}
	return append(first, rest...)
}

// failedAttempt is the failed attempt that a flaky pass followed; it is zero for any other flow.
func failedAttempt(f store.FlowResult) store.Result {
	if !f.Flaky || len(f.Earlier) == 0 {
		return store.Result{}
	}
	return f.Earlier[len(f.Earlier)-1]
}

func isPicture(a store.Artifact) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(a.Name)))
}

// imageType is empty for anything but a bitmap. SVG, which can hold a script, is not one.
func imageType(content []byte) string {
	kind := http.DetectContentType(content)
	return when(strings.HasPrefix(kind, "image/"), kind)
}
