package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// inheritedVariables names the variables that every step gets. A trailing * stands for any ending.
var inheritedVariables = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "LC_*", "CI",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
	"SSH_AUTH_SOCK",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO",
	// Where toolchains are, and where they keep their caches.
	"GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GOTOOLCHAIN",
	"JAVA_HOME", "GRADLE_USER_HOME", "DOTNET_ROOT", "DOTNET_CLI_TELEMETRY_OPTOUT", "CARGO_HOME", "RUSTUP_HOME",
	"NVM_DIR", "VIRTUAL_ENV", "PYENV_ROOT", "PLAYWRIGHT_BROWSERS_PATH",
}

// Environment returns the part of this process's environment that steps
// inherit: the basics, the ssh agent, proxies, toolchain paths and extraNames.
// A name that ends in * stands for every variable that starts with the rest.
func Environment(extraNames []string) []string {
	return Variables(slices.Concat(inheritedVariables, extraNames))
}

// Variables returns the entries of this process's environment that have the given names.
func Variables(names []string) []string { return Select(os.Environ(), names) }

// Select returns the entries of env that have the given names.
func Select(env, names []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		variable, _, _ := strings.Cut(entry, "=")
		return !slices.ContainsFunc(names, func(name string) bool {
			prefix, open := strings.CutSuffix(name, "*")
			return variable == name || open && strings.HasPrefix(variable, prefix)
		})
	})
}

// DefaultCaches returns the user's cache folder and the download caches of the
// toolchains that are on PATH.
func DefaultCaches() []string {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = filepath.Join(home, ".cache")
	}
	goPath, _, _ := strings.Cut(cmp.Or(os.Getenv("GOPATH"), home+"/go"), ":")
	cargo := cmp.Or(os.Getenv("CARGO_HOME"), home+"/.cargo")

	caches := []string{cache}
	for _, tool := range []struct {
		program string
		caches  []string
	}{
		{"go", []string{
			cmp.Or(os.Getenv("GOCACHE"), cache+"/go-build"),
			cmp.Or(os.Getenv("GOMODCACHE"), goPath+"/pkg/mod"),
			goPath + "/pkg/sumdb",
		}},
		{"npm", []string{home + "/.npm"}},
		{"pnpm", []string{home + "/.local/share/pnpm/store"}},
		{"cargo", []string{cargo + "/registry", cargo + "/git"}},
		{"mvn", []string{home + "/.m2/repository"}},
		{"dotnet", []string{home + "/.nuget/packages", home + "/.local/share/NuGet"}},
	} {
		if _, err := exec.LookPath(tool.program); err == nil {
			caches = append(caches, tool.caches...)
		}
	}
	// Most projects bring their own Gradle. Its folder also holds settings and start-up scripts, which stay read-only.
	gradle := cmp.Or(os.Getenv("GRADLE_USER_HOME"), home+"/.gradle")
	if _, err := exec.LookPath("gradle"); err == nil || exists(gradle) {
		for _, name := range []string{".tmp", "caches", "daemon", "native", "notifications", "workers", "wrapper"} {
			caches = append(caches, filepath.Join(gradle, name))
		}
	}
	return slices.DeleteFunc(caches, func(path string) bool { return !filepath.IsAbs(path) })
}
