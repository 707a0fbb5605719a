package resp

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"

	"github.com/firn-id/firn/cmd/firn/internal/server/batch"
	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
)

// run answers one command.
func (c *session) run(command [][]byte) {
	var room [16]byte
	name, args := upper(room[:0], command[0]), command[1:]

	switch string(name) {
	case "AUTH":
		c.auth(args)
		return
	case "HELLO":
		c.hello(args)
		return
	case "QUIT":
		c.ok()
		c.quit = true
		return
	}
	if !c.authBy.IsZero() {
		c.refuse(issuer.Unauthorized, noAuth)
		return
	}

	switch string(name) {
	case "INCR":
		if c.wants("incr", args, 1, 1) {
			c.incr(args[0])
		}
	case "INCRBY":
		if c.wants("incrby", args, 2, 2) {
			c.incrBy(args[0], args[1])
		}
	case "NEXTID":
		if len(args) == 0 {
			c.nextID()
		} else if c.wants("nextid", args, 1, 1) {
			c.nextIDs(args[0])
		}
	case "PING":
		if len(args) == 0 {
			c.send(redcon.AppendString(c.room(), "PONG"))
		} else if c.wants("ping", args, 1, 1) {
			c.send(redcon.AppendBulk(c.room(), args[0]))
		}
	case "ECHO":
		if c.wants("echo", args, 1, 1) {
			c.send(redcon.AppendBulk(c.room(), args[0]))
		}
	case "SELECT":
		if c.wants("select", args, 1, 1) {
			c.selectDB(args[0])
		}
	case "CLIENT":
		if c.wants("client", args, 1, maxArgs) {
			c.client(args[0])
		}
	case "INFO":
		c.send(redcon.AppendBulkString(c.room(), info))
	case "COMMAND":
		c.send(redcon.AppendArray(c.room(), 0))
	case "MULTI", "EXEC":
		c.sendError("ERR firn has no transactions: send a plain pipeline")
	default:
		c.sendError(fmt.Sprintf("ERR unknown command %.40q: firn answers INCR tag and NEXTID [n]", command[0]))
	}
}

// upper appends as much of word in upper case as dst has room for, which is
// more than any name that is known.
func upper(dst, word []byte) []byte {
	for _, b := range word[:min(len(word), cap(dst))] {
		if 'a' <= b && b <= 'z' {
			b -= 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}

// wants checks the number of a command's arguments, and answers if it is wrong.
func (c *session) wants(name string, args [][]byte, least, most int) bool {
	if len(args) < least || len(args) > most {
		c.sendError("ERR wrong number of arguments for '" + name + "' command")
		return false
	}
	return true
}

func (c *session) incr(tag []byte) {
	if c.counter == nil || string(tag) != c.tag {
		var err error
		c.tag = string(tag)
		if c.counter, err = c.Issuer.Counter(c.tag); err != nil {
			c.fail(err)
			return
		}
	}
	n, err := c.counter.Next()
	if err != nil {
		c.fail(err)
		return
	}
	c.send(redcon.AppendInt(c.room(), n))
}

// incrBy answers with the last of a row, since a caller takes the numbers up to the reply
// as its own. Some clients' incr is INCRBY 1, which must suit a tag with an increment too.
func (c *session) incrBy(tag, by []byte) {
	n, err := batch.ParseSize(string(by), batch.MaxRange)
	if n == 1 {
		c.incr(tag)
		return
	}
	var last int64
	if err == nil {
		_, last, err = c.Issuer.Range(string(tag), n)
	}
	if err != nil {
		c.fail(err)
		return
	}
	c.send(redcon.AppendInt(c.room(), last))
}

// nextID answers with a string, since some clients read an integer into a
// float, and so make different IDs the same.
func (c *session) nextID() {
	id, err := c.Issuer.ID()
	if err != nil {
		c.fail(err)
		return
	}
	var room [20]byte
	c.send(redcon.AppendBulk(c.room(), strconv.AppendInt(room[:0], int64(id), 10)))
}

func (c *session) nextIDs(size []byte) {
	n, err := batch.ParseSize(string(size), batch.Max)
	if err != nil {
		c.fail(err)
		return
	}
	ids, err := c.Issuer.IDs(n)
	if err != nil {
		c.fail(err)
		return
	}
	c.send(redcon.AppendArray(c.room(), n))
	if ids.Write(c.out, batch.Format{Between: "\r\n", Close: "\r\n", Counted: true}) != nil {
		c.quit = true
	}
}

// fail answers a request for IDs that got none. TRYAGAIN is what Redis says
// when a retry may succeed.
func (c *session) fail(err error) {
	code, message := issuer.Explain(err)
	if !code.Temporary() {
		c.refuse(code, "ERR "+message)
		return
	}
	c.refuse(code, "TRYAGAIN "+message)
	c.flush() // the rest of a pipeline may stall as long as this did
}

func (c *session) refuse(code issuer.Code, message string) {
	c.OnError(code)
	c.sendError(message)
}

func (c *session) sendError(message string) {
	c.send(redcon.AppendError(c.room(), strings.ToValidUTF8(message, "?")))
}

func (c *session) ok() { c.send(redcon.AppendOK(c.room())) }

// room returns an empty slice in the output buffer, for a reply to be built in
// place and passed to send.
func (c *session) room() []byte { return c.out.AvailableBuffer() }

func (c *session) send(reply []byte) {
	if _, err := c.out.Write(reply); err != nil {
		c.quit = true
	}
}
