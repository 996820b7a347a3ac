import { X509Certificate, generateKeyPairSync, randomBytes, sign } from 'node:crypto';

// Node reads certificates but does not write them, and openssl is not on every machine.
function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const sequence = (...parts) => der(0x30, ...parts);
const oid = (hex) => der(0x06, Buffer.from(hex, 'hex'));
const TRUE = der(0x01, [0xff]);
const ECDSA_WITH_SHA256 = sequence(oid('2a8648ce3d040302'));
const commonName = (name) => sequence(der(0x31, sequence(oid('550403'), der(0x0c, name))));
const isAuthority = sequence(oid('551d13'), TRUE, der(0x04, sequence(TRUE)));
const dnsName = (name) => sequence(oid('551d11'), der(0x04, sequence(der(0x82, name))));
const utcTime = (ms) =>
  der(
    0x17,
    new Date(ms)
      .toISOString()
      .slice(2)
      .replace(/[-:T]|\.\d+/g, ''),
  );
const DAY_MS = 86_400_000;

/** A certificate for `name` that `issuer` has signed; without an issuer, a new authority. */
export function certificate(name, issuer) {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' });
  const signed = sequence(
    der(0xa0, der(0x02, [2])),
    der(0x02, [1], randomBytes(8)),
    ECDSA_WITH_SHA256,
    commonName(issuer?.name ?? name),
    sequence(utcTime(Date.now() - DAY_MS), utcTime(Date.now() + DAY_MS)),
    commonName(name),
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(issuer ? dnsName(name) : isAuthority)),
  );
  const signature = der(0x03, [0], sign('sha256', signed, issuer?.key ?? key));
  return { name, key, cert: new X509Certificate(sequence(signed, ECDSA_WITH_SHA256, signature)).toString() };
}
