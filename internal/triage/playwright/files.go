package playwright

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

const maxSourceSize = 1 << 20

// Files finds, on this machine, what a report names. It never reaches outside
// the project and the report's folder, by path or by link.
type Files struct {
	Report           *Report
	project, results *os.Root
}

// OpenFiles maps the report's paths to projectDir and to the folder that holds the report.
// It completes a merged report from what the project has.
func OpenFiles(report *Report, projectDir, reportDir string) (*Files, error) {
	project, err := os.OpenRoot(projectDir)
	if err != nil {
		return nil, err
	}
	results, err := os.OpenRoot(reportDir)
	if err != nil {
		return nil, errors.Join(err, project.Close())
	}
	report.completeMerged(project.FS())
	return &Files{report, project, results}, nil
}

// Close releases the two folders.
func (f *Files) Close() error { return errors.Join(f.project.Close(), f.results.Close()) }

// recordedUnder returns a path from a report, which may come from Windows, as seen from a folder that it lies under.
func recordedUnder(dir, file string) (string, bool) {
	rest, ok := disk.Relative(dir, withSlashes(file))
	return rest, ok && dir != "" && rest != "."
}

var sourceExtension = lazy.Regexp(`\.[cm]?[jt]sx?$`)

// InProject gives a recorded path relative to the project, if it is the project's own source.
func (r *Report) InProject(recorded string) (string, bool) {
	name, ok := recordedUnder(r.ProjectDir, recorded)
	return name, ok && isSource(name)
}

func isSource(name string) bool {
	return sourceExtension().MatchString(name) && !slices.Contains(strings.Split(name, "/"), "node_modules")
}

// Source reads a source or JSON file, named relative to the project.
func (f *Files) Source(name string) (string, error) {
	if !isSource(name) && path.Ext(name) != ".json" {
		return "", fs.ErrNotExist
	}
	return f.readProject(name)
}

func (f *Files) readProject(name string) (string, error) {
	file, _, err := openRegular(f.project, name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return text.Read(file, name, maxSourceSize)
}

// Attachment opens an attachment and returns its size. Its errors name the attachment.
func (f *Files) Attachment(recorded string) (*os.File, int64, error) {
	lastErr := errors.New("it lies outside the results folder")
	names := f.Report.attachmentCandidates(recorded)
	if len(names) > 0 {
		lastErr = fs.ErrNotExist
	}
	for _, root := range []*os.Root{f.results, f.project} {
		for _, name := range names {
			file, size, err := openRegular(root, name)
			if err == nil {
				return file, size, nil
			}
			if !errors.Is(err, fs.ErrNotExist) {
				lastErr = err
			}
		}
	}
	return nil, 0, fmt.Errorf("%s: %w", shortName(recorded), lastErr)
}

// mergedAttachment is how merge-reports names what it unpacks into the folder of the blobs.
var mergedAttachment = lazy.Regexp(`/resources/[0-9a-f]{40}(?:\.\w+)?$`)

// attachmentCandidates lists where an attachment may lie, below the report's folder or the project.
func (r *Report) attachmentCandidates(recorded string) (names []string) {
	recorded = path.Clean(withSlashes(recorded))
	if mergedAttachment().MatchString(recorded) {
		// The report does not say which folder held the blobs, so any suffix of the path may be the local one.
		parts := strings.Split(recorded, "/")
		for i := len(parts) - 2; i > 0; i-- {
			names = append(names, path.Join(parts[i:]...))
		}
	}
	for _, dir := range r.OutputDirs {
		rest, ok := recordedUnder(dir, recorded)
		if !ok {
			continue
		}
		if folder, ok := recordedUnder(r.ProjectDir, dir); ok {
			names = append(names, path.Join(folder, rest))
		}
		names = append(names, path.Join(path.Base(dir), rest), rest)
	}
	return names
}

// shortName is an attachment's name with the folder of its test.
func shortName(recorded string) string {
	dir, name := path.Split(withSlashes(recorded))
	return path.Join(path.Base(dir), name)
}

// openRegular checks the file's type before it opens it, because opening a named pipe would block.
func openRegular(root *os.Root, name string) (*os.File, int64, error) {
	info, err := root.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file")
	}
	file, err := root.Open(name)
	return file, info.Size(), err
}

const maxContextSize = 8 << 20

// AccessibilitySnapshot returns only the accessibility snapshot of an error-context.md. The rest of that file
// repeats the report and holds instructions for a model.
func (f *Files) AccessibilitySnapshot(context Attachment) (string, error) {
	if context.Path == "" {
		return snapshotIn(string(context.Body)), nil
	}
	file, _, err := f.Attachment(context.Path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	content, err := text.Read(file, shortName(context.Path), maxContextSize)
	return snapshotIn(content), err
}

func snapshotIn(context string) string {
	_, snapshot, _ := strings.Cut(context, "\n```yaml\n")
	snapshot, _, _ = strings.Cut(snapshot, "\n```")
	return snapshot
}

// Dotenv returns the project's .env files, joined. They are read only to learn what to mask.
func (f *Files) Dotenv() string {
	var all strings.Builder
	names, _ := fs.Glob(f.project.FS(), ".env*")
	for _, name := range names {
		if strings.HasSuffix(name, ".example") || strings.HasSuffix(name, ".sample") {
			continue
		}
		if content, err := f.readProject(name); err == nil {
			all.WriteString(content + "\n")
		}
	}
	return all.String()
}
