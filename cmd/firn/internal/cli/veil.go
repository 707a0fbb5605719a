package cli

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idfile"
	"github.com/firn-id/firn/veil"
)

// keyVariable has no flag, since any user can read a command line.
const keyVariable = "FIRN_KEY"

const veilKeyHelp = `The key is 32, 48 or 64 hex digits, from --key-file or else from FIRN_KEY. Make
one with 'openssl rand -hex 32'.`

func newVeilCommand() *cobra.Command {
	return withCipher(true, &cobra.Command{
		Use:   "veil [ID...]",
		Short: "Turn IDs into public ones that show no time or count",
		Long: `Turn IDs into public ones of the same width that show no time or count.
'firn unveil' turns them back, given the same key, kind and layout.`,
		Example: `  firn veil --key-file firn.key --kind order 1541815603606036480
  firn veil --kind order --to crockford --file orders.csv
  firn veil --kind order --to base62 --prefix ord_ 1541815603606036480`,
	})
}

func newUnveilCommand() *cobra.Command {
	return withCipher(false, &cobra.Command{
		Use:   "unveil [ID...]",
		Short: "Turn public IDs back into the real ones",
		Long: `Turn the public IDs of 'firn veil' back into the real ones. A wrong key, kind or
layout gives other IDs. There is a warning if a time among them is unlikely, but
a single wrong ID can pass.`,
		Example: `  firn unveil --key-file firn.key --kind order 254972014567783190
  firn unveil --kind order --from crockford --file tickets.csv | firn decode
  firn unveil --kind order --from base62 --prefix ord_ ord_0Ipm1IbnLSo`,
	})
}

// withCipher completes a command that veils or unveils each ID.
func withCipher(veils bool, cmd *cobra.Command) *cobra.Command {
	var in idInput
	var keyFile, kind, toPrefix string
	var to firn.Encoding
	// The prefix belongs to the public IDs, which veil prints and unveil reads.
	turn, form, prefix := (*veil.Cipher).Unveil, &in.Encoding, &in.Prefix
	if veils {
		turn, form, prefix = (*veil.Cipher).Veil, &to, &toPrefix
	} else {
		in.doubt = "check that the key, --kind and the layout are those that veiled it"
	}
	cmd.Long += "\n\n" + veilKeyHelp + "\n\n" + idInputHelp
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := readVeilKey(keyFile)
		if err != nil {
			return err
		}
		cipher, err := veil.New(key, in.Layout, kind)
		if err == nil {
			_, err = cipher.WithPrefix(*prefix, *form) // for its rules; idfile finds the IDs in the input
		}
		if err != nil {
			return usageError{err}
		}
		in.turn = func(id firn.ID) firn.ID {
			turned, _ := turn(cipher, id) // id has passed the same layout's check
			return turned
		}
		err = in.each(cmd, args, func(b []byte, id firn.ID) []byte { return to.Append(append(b, toPrefix...), id) })
		switch {
		case !veils && errors.Is(err, idfile.ErrOtherText): // its advice would decode public IDs as real ones
			return errors.New("the input is no list, table or JSON of public IDs; name a prefix such as ord_ with --prefix, and a text form with --from")
		case in.Prefix != "" && errors.As(err, new(idfile.ColumnError)):
			return fmt.Errorf("%w (an ID here is %q and then %s)", err, in.Prefix, in.Encoding)
		}
		return err
	}
	in.add(cmd)
	flags := cmd.Flags()
	addLayoutFlag(flags, &in.Layout) // no namespace's: a public ID must not change with the environment's store
	flags.StringVar(&keyFile, "key-file", "", "read the hex key from this `FILE`")
	flags.StringVar(&kind, "kind", "", "the `KIND` of object, such as order; each gets unrelated public IDs")
	flags.Var(encodingValue{&to}, "to", "the text form to print: "+encodingNames())
	flags.StringVar(prefix, "prefix", "", "the `TEXT` before each public ID, such as ord_; at most 32 bytes")
	markSettings(flags, "key-file", "kind")
	return cmd
}

// readVeilKey repeats nothing of the key in its errors, nor the file's name,
// which may be a key given in the wrong place.
func readVeilKey(file string) ([]byte, error) {
	const maxKeyFile = 1024
	source, text := keyVariable, []byte(os.Getenv(keyVariable))
	if file != "" {
		source = "the key file"
		f, err := os.Open(file)
		if err == nil {
			defer f.Close()
			text, err = io.ReadAll(io.LimitReader(f, maxKeyFile))
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			return nil, fmt.Errorf("reading --key-file: %w", err)
		}
	} else if len(text) == 0 {
		return nil, usagef("no key: give --key-file or set FIRN_KEY; make one with 'openssl rand -hex 32'")
	}
	key, err := hex.DecodeString(string(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))))
	if err != nil || len(key) != 16 && len(key) != 24 && len(key) != 32 {
		return nil, usagef("%s must hold 32, 48 or 64 hex digits and nothing else; make a key with 'openssl rand -hex 32'", source)
	}
	return key, nil
}
