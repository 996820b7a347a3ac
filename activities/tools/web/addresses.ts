import { lookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');

/** True only for an address on the public internet. An IPv4 address inside an IPv6 one is judged as itself. */
export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  if (parsed.kind() === 'ipv4') return parsed.range() === 'unicast';
  if (parsed.match(NAT64)) return isPublicAddress(parsed.toByteArray().slice(-4).join('.'));
  return parsed.match(GLOBAL_IPV6) && parsed.range() === 'unicast';
}

export function privateHostError(hostname: string): Error {
  return new Error(
    `${hostname} is a private or local address. Only the user can allow it, with the rule WebFetch(domain:${hostname}).`,
  );
}

/** Judges the very addresses that the socket will use, so a name cannot change its answer after the check. */
export const publicLookup: LookupFunction = (hostname, options, callback) => {
  lookup(hostname, options, (error, found, family) => {
    if (error) return callback(error, found, family);
    const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
    callback(addresses.every(isPublicAddress) ? null : privateHostError(hostname), found, family);
  });
};
