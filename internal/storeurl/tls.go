package storeurl

import (
	"crypto/tls"
	"crypto/x509"
	"os"
)

// TLSParams lists the parameters that TakeTLS takes.
const TLSParams = "tls, tls_ca, tls_cert, tls_key and tls_server_name"

// TakeTLS takes the TLS parameters, any of which turns TLS on, and returns nil
// if it stays off. The server's certificate is always verified.
func (u *URL) TakeTLS(on bool) (*tls.Config, error) {
	on = on || u.Has("tls_ca") || u.Has("tls_cert") || u.Has("tls_key") || u.Has("tls_server_name")
	if u.Has("tls") {
		wanted, err := u.TakeBool("tls")
		if err != nil {
			return nil, err
		}
		if on && !wanted {
			return nil, Bad("tls=false contradicts the rest of the URL")
		}
		on = wanted
	}
	if !on {
		return nil, nil
	}
	config := &tls.Config{ServerName: u.Take("tls_server_name")}
	if u.Has("tls_ca") {
		pem, err := os.ReadFile(u.Take("tls_ca"))
		if err != nil {
			return nil, Bad("tls_ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, Bad("tls_ca: the file holds no PEM certificate")
		}
	}
	if u.Has("tls_cert") || u.Has("tls_key") {
		pair, err := tls.LoadX509KeyPair(u.Take("tls_cert"), u.Take("tls_key"))
		if err != nil {
			return nil, Bad("tls_cert and tls_key must both name PEM files: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
