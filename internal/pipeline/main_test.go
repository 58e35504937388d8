package pipeline_test

import (
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
)

func TestMain(m *testing.M) {
	inprocess.UseOneCore()
	m.Run()
}
