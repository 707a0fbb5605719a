package serve

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

var (
	wrkRate     = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)
	wrkFailures = regexp.MustCompile(`Non-2xx|Socket errors`)
	redisRate   = regexp.MustCompile(`(?m)^"[^"]+","([\d.]+)"`)
)

// wrk returns the requests a second, and fails if any request did.
func wrk(ctx context.Context, addr, path string, connections int, d time.Duration) (float64, error) {
	return rateOf(ctx, wrkRate, "wrk", "--threads=1", "--timeout=30s", fmt.Sprint("--connections=", connections),
		fmt.Sprintf("--duration=%.0fs", d.Seconds()), "http://"+addr+path)
}

// redisBenchmark returns the commands a second. The program stops with a
// failure at the first error that it is answered.
func redisBenchmark(ctx context.Context, addr string, connections, pipeline, count int, command ...string) (float64, error) {
	host, port, _ := net.SplitHostPort(addr)
	args := []string{"--csv", "-h", host, "-p", port, "-c", fmt.Sprint(connections), "-P", fmt.Sprint(pipeline), "-n", fmt.Sprint(count)}
	return rateOf(ctx, redisRate, "redis-benchmark", append(args, command...)...)
}

func rateOf(ctx context.Context, rate *regexp.Regexp, program string, args ...string) (float64, error) {
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	m := rate.FindSubmatch(out)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%s: %w\n%s", program, err, out)
	case m == nil || wrkFailures.Match(out):
		return 0, fmt.Errorf("%s: requests failed:\n%s", program, out)
	}
	return strconv.ParseFloat(string(m[1]), 64)
}

// metric returns the sum of the series that start with name.
func metric(addr, name string) (sum float64, err error) {
	res, err := (&http.Client{Timeout: 30 * time.Second}).Get("http://" + addr + "/metrics")
	if err != nil {
		return 0, err
	}
	defer res.Body.Close()
	page, err := io.ReadAll(res.Body)
	if err != nil {
		return 0, err
	}
	series := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(name)+`(?:\{.*\})? (\S+)$`).FindAllSubmatch(page, -1)
	if series == nil {
		return 0, fmt.Errorf("the server has no metric %s", name)
	}
	for _, m := range series {
		value, err := strconv.ParseFloat(string(m[1]), 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}
