import { createHash } from 'node:crypto';
import { ParameterTier, StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { parseFlags } from '../shared/flags/parse.ts';
import type { FlagsInput } from '../shared/flags/schema.ts';
import { deployedPath } from '../shared/flags/source.ts';
import { parameterText } from '../shared/flags/ssm.ts';
import { messageOf } from '../shared/model/errors.ts';
import { stableId } from './ids.ts';
import { refuseProp } from './settings.ts';

const STANDARD_BYTES = 4096;
const ADVANCED_BYTES = 8192;
const RULE_PARAMETERS = 8;

/** The flags in SSM, and beside them a copy that nobody edits, from which `lakemark flags` tells drift. */
export class FlagParameters extends Construct {
  constructor(scope: Construct, id: string, path: string, flags: FlagsInput = {}) {
    super(scope, id);
    try {
      parseFlags(flags);
    } catch (error) {
      refuseProp(this, messageOf(error));
    }
    const { main, rules } = split(flags);
    // CloudFormation leaves an unchanged parameter alone, which could keep an edit by hand beside a rule that repeats
    // it. With a hash of all the flags in each description, a deploy rewrites every live parameter or none.
    const version = rules.size > 0 ? ` (${stableId(this, 'version ', parameterText(flags))})` : '';
    const advice = 'Lakemark flags. Change them with "lakemark flags set"';
    const live = this.#parameter('Live', `${path}/flags`, main, advice + version);
    const copy = 'What the last deploy wrote. Do not edit it';
    this.#parameter('Deployed', `${deployedPath(path)}/flags`, main, copy);
    for (const [n, group] of rules) {
      // A rule that leaves the main parameter must exist here first, or its columns would be published meanwhile.
      live.node.addDependency(
        this.#parameter(`LiveRules${n}`, `${path}/tables/${n}`, group, `Lakemark table rules${version}`),
      );
      this.#parameter(`DeployedRules${n}`, `${deployedPath(path)}/tables/${n}`, group, copy);
    }
  }

  #parameter(id: string, parameterName: string, document: object, description: string): StringParameter {
    const bytes = sizeOf(document);
    if (bytes > ADVANCED_BYTES) {
      refuseProp(
        this,
        `flags need ${bytes} bytes in ${parameterName}, and SSM holds ${ADVANCED_BYTES}: shorten them, as by joining rules with a * pattern`,
      );
    }
    return new StringParameter(this, id, {
      parameterName,
      description,
      stringValue: parameterText(document),
      // An advanced parameter can never become a standard one again, so no fixed tier would survive every edit.
      tier: ParameterTier.INTELLIGENT_TIERING,
    });
  }
}

/**
 * A rule's parameter depends on its pattern alone. A deploy updates parameters one by one, so a rule that moved
 * between two of them could be in neither for a while.
 */
function split(flags: FlagsInput): { main: FlagsInput; rules: Map<number, object> } {
  const rules = new Map<number, object>();
  if (sizeOf(flags) <= STANDARD_BYTES) return { main: flags, rules };
  const { tables = {}, ...main } = flags;
  for (const [pattern, rule] of Object.entries(tables)) {
    const n = createHash('sha256').update(pattern).digest().readUInt8() % RULE_PARAMETERS;
    rules.set(n, { ...rules.get(n), [pattern]: rule });
  }
  return { main, rules };
}

function sizeOf(document: object): number {
  return Buffer.byteLength(parameterText(document));
}
