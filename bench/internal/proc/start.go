// Package proc starts the sections' other processes, and watches them from
// outside, on Linux, since asking would cost them time and memory.
package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"

	"github.com/firn-id/firn/internal/test/servetest"
)

// WithFirn builds firn in a temporary folder, which goes when use returns.
func WithFirn(use func(servetest.Binary) error) error {
	dir, err := os.MkdirTemp("", "firn-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	firn, err := servetest.Build(dir)
	if err != nil {
		return err
	}
	return use(firn)
}

// A Helper is a process that runs until its input ends, and so never outlives this one.
type Helper struct {
	In  io.WriteCloser
	Out io.Reader
	cmd *exec.Cmd
}

// Start runs a section in a build of this program, or in this very one if build is
// empty. The variable, as NAME=value, tells the section to be a helper.
func Start(build, section, variable string) (_ *Helper, err error) {
	if build == "" {
		if build, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(build, section)
	cmd.Env, cmd.Stderr = append(os.Environ(), variable), os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	return &Helper{in, out, cmd}, errors.Join(inErr, outErr, cmd.Start())
}

// Stop ends the helper's input and waits for it.
func (h *Helper) Stop() {
	h.In.Close()
	_ = h.cmd.Wait() // one that failed has said why, and has given no answer
}
