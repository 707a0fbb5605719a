package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/atomic"
	"golang.org/x/term"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idfile"
	"github.com/firn-id/firn/cmd/firn/internal/idscan"
	"github.com/firn-id/firn/cmd/firn/internal/lines"
	"github.com/firn-id/firn/internal/layout"
)

const idInputHelp = `IDs come from the arguments, from --file or from standard input: one a line, JSON
lines, a JSON array, or a CSV or TSV export. The column is found by itself where
only one can be IDs. Text that is no ID gets a message with its line, the rest is
still read, and the exit status is 1.`

// idInput is how decode, veil and unveil get their IDs.
type idInput struct {
	idfile.Options
	source layoutSource
	files  []string

	scan, annotate bool // only decode sets these

	turn  func(firn.ID) firn.ID // if set, gives the ID to print for one that was read
	doubt string                // if set, is the advice in the warning of unlikely times

	lookUp  func(firn.ID) error // if set, is called before each ID's line is made
	arrived atomic.Time         // when the latest input did
}

func (in *idInput) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&in.files, "file", "f", nil, "read the IDs from this `FILE`; may be repeated")
	flags.StringVarP(&in.Column, "column", "c", "", "the header, JSON key or number (from 1) of the `COLUMN` with the IDs")
	flags.Var(encodingValue{&in.Encoding}, "from", "the text form to read: "+encodingNames())
}

// each writes what line appends for each ID.
func (in *idInput) each(cmd *cobra.Command, args []string, line func(b []byte, id firn.ID) []byte) error {
	sink := &idSink{out: output(cmd), messages: cmd.ErrOrStderr(), place: "line", line: line, lookUp: in.lookUp}
	sink.window, sink.turn, sink.unlikely.advice = idscan.NewWindow(in.Layout), in.turn, in.doubt
	err := in.read(cmd, args, sink)
	if flushErr := sink.out.Flush(); err == nil {
		err = flushErr
	}
	if warning := sink.unlikely.warning(sink.window); warning != "" {
		fmt.Fprintln(sink.messages, "firn:", warning) // also after an interrupt or a closed pipe
	}
	switch {
	case errors.As(err, new(idfile.ColumnError)):
		return usageError{err}
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case sink.failed && (err == nil || errors.Is(err, errClosedPipe)):
		return errReported
	}
	return err
}

func (in *idInput) read(cmd *cobra.Command, args []string, sink *idSink) error {
	if len(args) == 1 && args[0] == "-" {
		args = nil
	}
	switch {
	case len(args) > 0 && (len(in.files) > 0 || in.Column != ""):
		return usagef("--file and --column cannot go with IDs as arguments; to read a file, write --file FILE")
	case len(args) > 0 && in.scan:
		sink.args = args
		return in.finish(sink, in.scanText(cmd.Context(), strings.NewReader(strings.Join(args, "\n")+"\n"), sink))
	case len(args) > 0:
		sink.place, sink.args = "argument", args
		return in.finish(sink, idfile.ReadValues(args, in.Options, sink))
	case len(in.files) == 0:
		return in.readFile(cmd, "-", sink)
	}
	for _, file := range in.files {
		if len(in.files) > 1 {
			sink.file = file + ": "
		}
		if err := in.readFile(cmd, file, sink); errors.As(err, new(*os.PathError)) {
			return err
		} else if err != nil {
			return fmt.Errorf("%s%w", sink.file, err)
		}
	}
	return nil
}

func (in *idInput) readFile(cmd *cobra.Command, file string, sink *idSink) error {
	src := cmd.InOrStdin()
	if file != "" && file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		src = f
	} else if isTerminalStream(src) {
		fmt.Fprintln(sink.messages, "firn: reading IDs from the terminal, one a line; Ctrl-C ends")
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	if in.lookUp != nil {
		src = stamp(ctx, src, &in.arrived)
	}
	if in.scan {
		return in.finish(sink, in.scanText(ctx, src, sink))
	}
	return in.finish(sink, idfile.Read(ctx, src, in.Options, sink))
}

// finish follows the reading of one input, which ended with err.
func (in *idInput) finish(sink *idSink, err error) error {
	if err == nil && in.Encoding == firn.Decimal && sink.rounding.suspicious() {
		err = sink.Warn(roundingWarning)
	}
	sink.rounding = roundingCheck{}
	return err
}

// isTerminalStream takes a reader or a writer.
func isTerminalStream(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// An idSink prints lines and messages in the order of the input.
type idSink struct {
	out      *bufio.Writer
	messages io.Writer
	line     func([]byte, firn.ID) []byte
	lookUp   func(firn.ID) error
	turn     func(firn.ID) firn.ID
	buf      []byte
	place    string   // what a message calls a line
	args     []string // nil unless the IDs come from them
	file     string   // starts each message if there are several
	failed   bool
	lineOpen bool // the latest annotated line had no end

	window   *idscan.Window
	unlikely unlikelyTimes
	rounding roundingCheck
}

func (s *idSink) ID(id firn.ID) (err error) {
	s.rounding.add(id)
	if s.turn != nil {
		id = s.turn(id)
	}
	if s.buf, err = s.appendID(s.buf[:0], id); err != nil {
		return err
	}
	s.buf = append(s.buf, '\n')
	if s.unlikely.advice != "" && !s.window.Holds(id) {
		s.unlikely.add(id, s.file)
	}
	_, err = s.out.Write(s.buf)
	return err
}

func (s *idSink) appendID(b []byte, id firn.ID) ([]byte, error) {
	if s.lookUp != nil {
		if err := s.lookUp(id); err != nil {
			return b, err
		}
	}
	return s.line(b, id), nil
}

func (s *idSink) Bad(line int, cause error) error {
	s.failed = true
	message := layout.Reason(cause)
	if line <= len(s.args) {
		if _, err := os.Stat(s.args[line-1]); err == nil {
			message += "; to read that file, use --file"
		} else if ids, _ := s.window.Find(nil, []byte(s.args[line-1])); ids != nil {
			message += "; to find the IDs in any text, use 'firn decode --scan'"
		}
	}
	return s.say(fmt.Sprintf("%s %d: %s", s.place, line, message))
}

func (s *idSink) Warn(message string) error { return s.say("warning: " + message) }

func (s *idSink) Idle() error {
	err := s.out.Flush()
	if u := &s.unlikely; u.n > 0 && u.told == 0 && time.Since(u.since) >= lines.Pause { // a live stream has no end to wait for
		fmt.Fprintln(s.messages, "firn:", u.warning(s.window))
	}
	return err
}

func (s *idSink) say(message string) error {
	if err := s.out.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(pipeWriter{s.messages}, "firn:", s.file+message)
	return err
}
