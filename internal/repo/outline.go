package repo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
)

const (
	outlinePaths  = 200
	outlineReadme = 3000
)

// Outline returns a summary of a checkout for a model: the start of its README, and the files nearest its root.
func (c Checkout) Outline(ctx context.Context, skip string) (string, error) {
	all, _, err := c.listPaths(ctx, []string{skip})
	if err != nil {
		return "", err
	}
	var files []string
	for path, level := range all {
		if level != modeOnly && !strings.HasPrefix(path, ".") && !strings.Contains(path, "node_modules/") {
			files = append(files, path)
		}
	}
	slices.SortFunc(files, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), cmp.Compare(a, b))
	})
	var out strings.Builder
	fmt.Fprintf(&out, "Repository %s (%s)\n", c.Repo, text.Count(len(files), "file"))
	if i := slices.IndexFunc(files, func(path string) bool {
		return strings.HasPrefix(strings.ToLower(path), "readme")
	}); i >= 0 {
		// OpenInRoot keeps a README that links out of the repository from being sent to the model.
		if file, err := os.OpenInRoot(c.Dir, files[i]); err == nil {
			start, _ := io.ReadAll(io.LimitReader(file, outlineReadme))
			_ = file.Close()
			fmt.Fprintf(&out, "%s begins:\n%s\n\n", files[i], start)
		}
	}
	fmt.Fprintf(&out, "Files:\n%s\n", strings.Join(files[:min(len(files), outlinePaths)], "\n"))
	return text.Clean(out.String()), nil
}
