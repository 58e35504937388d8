package scaffold

import (
	"slices"
	"strings"
)

// addLines plans an ignore file from a template, or adds what it lacks to the one that is there.
func (c *changes) addLines(name, templateName string, data any) error {
	rules, err := fill(templateName, data)
	if err != nil {
		return err
	}
	return c.rewrite(name, func(text string) string { return withRules(text, rules) })
}

// withRules adds each paragraph of rules to text, less the patterns that text has already.
func withRules(text, rules string) string {
	had := strings.Split(text, "\n")
	for paragraph := range strings.SplitSeq(strings.TrimSpace(rules), "\n\n") {
		lines := slices.DeleteFunc(strings.Split(paragraph, "\n"), func(line string) bool {
			// An exception counts only after the pattern that it is an exception to.
			return !strings.HasPrefix(line, "!") && slices.ContainsFunc(had, func(old string) bool { return strings.TrimRight(old, " \r") == line })
		})
		if !slices.ContainsFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "#") }) {
			continue
		}
		if text != "" {
			text = strings.TrimSuffix(text, "\n") + "\n\n"
		}
		text += strings.Join(lines, "\n") + "\n"
	}
	return text
}
