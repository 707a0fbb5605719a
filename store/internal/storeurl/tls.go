package storeurl

import (
	"crypto/tls"
	"crypto/x509"
	"os"
)

// TLSParams lists the parameters that TakeTLS takes.
const TLSParams = "tls, tls_ca, tls_cert, tls_key, tls_server_name and tls_verify"

// TakeTLS takes the TLS parameters, any of which turns TLS on, and returns nil
// if it stays off. The server's certificate is always verified; tls_verify=chain
// leaves out only its name.
func (u *URL) TakeTLS(on bool) (*tls.Config, error) {
	on = on || u.Has("tls_ca") || u.Has("tls_cert") || u.Has("tls_key") || u.Has("tls_server_name") || u.Has("tls_verify")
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
	switch mode := u.Take("tls_verify"); {
	case mode == "", mode == "full":
	case mode != "chain":
		return nil, Bad("tls_verify is full or chain")
	case config.RootCAs == nil: // anybody can get a certificate from one of the system's
		return nil, Bad("tls_verify=chain needs your own authority in tls_ca")
	default:
		config.InsecureSkipVerify, config.VerifyConnection = true, signedBy(config.RootCAs)
	}
	return config, nil
}

// signedBy verifies a server's certificate, whichever host that names.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		chain := state.PeerCertificates // never empty for a client
		opts := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range chain[1:] {
			opts.Intermediates.AddCert(cert)
		}
		_, err := chain[0].Verify(opts)
		return err
	}
}
