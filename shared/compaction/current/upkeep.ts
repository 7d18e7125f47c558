import { groupBy } from '../../model/collections.ts';
import { CURRENT } from '../../tables/policy.ts';
import type { Root, Segment } from './root.ts';

/** Segments merge with others of about their size, this many at a time, so a row is written again only a few times. */
const FAN_IN = 8;

export function entriesIn({ data, tombstones }: Segment): number {
  return (data?.rows ?? 0) + tombstones;
}

export function staleSegments({ segments, firstFresh }: Root): Segment[] {
  return segments.filter(({ id }) => id < firstFresh);
}

/** The segments whose entries should be written again, the most urgent first. `deadIn` counts a segment's dead entries. */
export function segmentsToRewrite(root: Root, deadIn: (segment: Segment) => number): Segment[] {
  const deadShare = (segment: Segment): number => deadIn(segment) / entriesIn(segment);
  const liveBytes = (segment: Segment): number => segment.bytes * (1 - deadShare(segment));
  const sum = (segments: readonly Segment[]): number => segments.reduce((total, each) => total + liveBytes(each), 0);

  const isSmall = sum(root.segments) <= CURRENT.smallTableBytes;
  const wasteful = root.segments.filter((each) =>
    isSmall ? deadShare(each) > 0 : deadShare(each) >= CURRENT.deadShare,
  );
  const due = new Set([...staleSegments(root), ...wasteful]);
  const small = root.segments.filter((each) => !due.has(each) && liveBytes(each) < CURRENT.segmentBytes / 2);
  const tierOf = (segment: Segment): number =>
    Math.min(Math.floor(Math.log2(CURRENT.segmentBytes / liveBytes(segment)) / Math.log2(FAN_IN)), 2);
  const tiers = [...groupBy(small, tierOf).values()];
  return [...due, ...tiers.filter((tier) => tier.length >= FAN_IN || sum(tier) >= CURRENT.segmentBytes).flat()];
}
