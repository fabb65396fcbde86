package playwright

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// onlyChangedSince is the minor version that brought --only-changed.
const onlyChangedSince = 46

// InstalledAt returns s with the Playwright version and package manager of the project at root. The nearest
// installation counts, as it does for Node.
func (s Suite) InstalledAt(root string) Suite {
	for dir := root; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if folder := os.DirFS(dir); fileExists(folder, ".pnp.cjs") || fileExists(folder, ".pnp.js") {
			s.plugAndPlay = true
			return s
		}
		for _, name := range []string{"@playwright/test", "playwright"} {
			var manifest struct{ Version string }
			content, _ := os.ReadFile(filepath.Join(dir, "node_modules", name, "package.json"))
			if json.Unmarshal(content, &manifest) == nil {
				s.Version = manifest.Version
				return s
			}
		}
	}
	return s
}

// program returns the command that starts the project's own Playwright without installing anything. Under Yarn's
// Plug'n'Play, npx finds no package.
func (s Suite) program() string {
	if s.plugAndPlay {
		return "yarn run --binaries-only playwright"
	}
	return "npx --no-install playwright"
}

func (s Suite) lacksOnlyChanged() bool {
	var minor int
	_, err := fmt.Sscanf(s.Version, "1.%d", &minor)
	return err == nil && minor < onlyChangedSince
}
