package outbound

import "crypto/x509"

// Trust has the service take mail servers' certificates from those authorities alone.
func (s *Service) Trust(roots *x509.CertPool) { s.mailer.roots = roots }
