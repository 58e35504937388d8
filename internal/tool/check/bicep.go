package check

import (
	"os"
	"path/filepath"
	"regexp"
)

// These read the app's own Bicep files, which its user may have added to, so that check keeps no copy of their names.
var (
	bicepKey   = regexp.MustCompile(`(?m)(?:^|\{)\s*'?([\w.]+)'?:`)
	bicepParam = regexp.MustCompile(`(?m)^param (\w+) +(\w*)`)
	bicepType  = regexp.MustCompile(`(?ms)^@sealed\(\).*?^type (\w+) = \{(.*?)^\}`)
	bicepField = regexp.MustCompile(`(?m)^\s*(\w+): *(\w*)`)
)

// fields has the name of each field's type.
type fields map[string]string

func readBicep(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, "infra", name)) // without it, nothing is declared
	return string(text)
}

// keysInBicep returns the keys of all the objects in a file.
func keysInBicep(text string) (keys []string) {
	for _, match := range bicepKey.FindAllStringSubmatch(text, -1) {
		keys = append(keys, match[1])
	}
	return keys
}

// sealedTypes returns the types that refuse a key which they do not declare.
func sealedTypes(text string) map[string]fields {
	types := map[string]fields{}
	for _, match := range bicepType.FindAllStringSubmatch(text, -1) {
		types[match[1]] = declared(bicepField, match[2])
	}
	return types
}

func declared(declaration *regexp.Regexp, text string) fields {
	found := fields{}
	for _, match := range declaration.FindAllStringSubmatch(text, -1) {
		found[match[1]] = match[2]
	}
	return found
}
