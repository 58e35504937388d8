package app

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The host's own rules for names.
var (
	functionName = regexp.MustCompile(`^[a-zA-Z][\w-]{0,127}$`)
	bindingName  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]{0,127}$`)
)

// returnBinding is the name of an output that takes the function's result.
const returnBinding = "$return"

func checkFunctionName(name string) error {
	if functionName.MatchString(name) && !strings.EqualFold(name, "host") {
		return nil
	}
	return fmt.Errorf("%s: the host refuses the folder's name: start it with a letter, use only letters, digits, - and _, and do not call it host", functionFile(name))
}

// checkBindings finds the names and directions for which the host refuses a function.
func checkBindings(file string, bindings []*section) error {
	faults := &section{file: file}
	taken, triggers := map[string]bool{}, 0
	for _, b := range bindings {
		name, _ := b.values.Lookup("name") // the host does not trim it
		kind, direction := b.values.Get("type"), strings.ToLower(b.values.Get("direction"))
		switch {
		case name == "":
			faults.fail("name", fmt.Errorf(`the %.40q binding needs one, such as "message" or "response"`, kind))
		case name == returnBinding && direction != "out":
			faults.fail("name", errors.New(`only a binding with "direction": "out" can be called $return`))
		case name != returnBinding && !bindingName.MatchString(name):
			faults.fail("name", fmt.Errorf(`the host refuses %.140q: start with a letter, and use up to 128 letters and digits, with no - or _`, name))
		case taken[strings.ToLower(name)]:
			faults.fail("name", fmt.Errorf("two bindings are called %q: rename one", name))
		}
		taken[strings.ToLower(name)] = true

		isTrigger := strings.HasSuffix(strings.ToLower(kind), "trigger")
		switch {
		case !slices.Contains([]string{"", "in", "out", "inout"}, direction):
			faults.fail("direction", fmt.Errorf(`the host refuses %.40q: write "in" or "out"`, b.values.Get("direction")))
		case isTrigger && direction == "out":
			faults.fail("direction", errors.New(`a trigger cannot be an output: write "in"`))
		}
		if isTrigger {
			triggers++
		}
	}
	if triggers > 1 {
		faults.fail("bindings", errors.New("a function has one trigger: move each other one to a folder of its own"))
	}
	return errors.Join(faults.errs...)
}
