package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/firn-id/firn/bench/internal/proc"
)

// stream feeds firn a block with so many IDs so many times.
func (in input) stream(firn string, block []byte, times, ids int) (took time.Duration, peakMiB float64, err error) {
	cmd := exec.Command(firn, strings.Fields("decode --layout twitter "+in.flag)...)
	output, want := &counter{mark: '\n'}, ids*times // each ID shows in the output as one mark
	if in.flag == "--annotate" {
		output.mark = '['
	}
	cmd.Stdout, cmd.Stderr = output, os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	_, err = io.WriteString(stdin, in.head)
	for i := 0; i < times && err == nil; i++ {
		_, err = stdin.Write(block)
	}
	peakMiB, peakErr := proc.PeakMiB(cmd.Process.Pid) // while it lives, with all but a pipe's worth read
	_, tailErr := io.WriteString(stdin, in.tail)
	if err = errors.Join(err, peakErr, tailErr, stdin.Close(), cmd.Wait()); err == nil && output.marks != want {
		err = fmt.Errorf("found %d IDs of %d", output.marks, want)
	}
	return time.Since(start), peakMiB, err
}

type counter struct {
	mark  byte
	marks int
}

func (c *counter) Write(b []byte) (int, error) {
	c.marks += bytes.Count(b, []byte{c.mark})
	return len(b), nil
}
