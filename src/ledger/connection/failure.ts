import { messageOf } from '../../domain/errors';

interface KnownFailure {
  /** SQLSTATEs, or Node's codes for a failure below PostgreSQL's protocol. */
  codes?: string[];
  /** For the errors to which `pg` gives no code. */
  message?: RegExp;
  problem: string;
  advice: string;
}

export const INSUFFICIENT_PRIVILEGE = '42501';

const KNOWN_FAILURES: KnownFailure[] = [
  {
    // Unlike psql, `pg` verifies the certificate under `sslmode=require`, so a URL that works there fails here.
    codes: [
      'SELF_SIGNED_CERT_IN_CHAIN',
      'DEPTH_ZERO_SELF_SIGNED_CERT',
      'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
      'UNABLE_TO_GET_ISSUER_CERT',
      'UNABLE_TO_GET_ISSUER_CERT_LOCALLY',
    ],
    problem: "PostgreSQL's TLS certificate is not trusted",
    advice:
      "download your provider's CA certificate and put sslmode=verify-full&sslrootcert=/path/to/ca.pem in DATABASE_URL",
  },
  {
    codes: ['ERR_TLS_CERT_ALTNAME_INVALID'],
    problem: "PostgreSQL's TLS certificate is for another host",
    advice: 'put a host name that the certificate lists in DATABASE_URL',
  },
  {
    codes: ['CERT_HAS_EXPIRED', 'CERT_NOT_YET_VALID'],
    problem: "PostgreSQL's TLS certificate, or its CA's, is not valid today",
    advice: "check this machine's clock, and renew the certificate or the file in sslrootcert",
  },
  {
    // The same codes come from a Unix socket that is missing, but then the call is `connect`.
    message: /^(ENOENT|EACCES|EISDIR|ENOTDIR): .*, (open|read)\b/,
    problem: 'A certificate file cannot be read',
    advice: 'check sslrootcert, sslcert and sslkey in DATABASE_URL',
  },
  {
    message: /does not support SSL/,
    problem: 'PostgreSQL does not offer TLS',
    advice: 'turn it on there, or put sslmode=disable in DATABASE_URL',
  },
  {
    codes: ['ERR_INVALID_URL'],
    message: /^URI malformed/,
    problem: 'DATABASE_URL cannot be parsed',
    advice: 'percent-encode characters such as #, / and % in the password',
  },
  {
    codes: ['28P01'],
    message: /client password must be a/,
    problem: 'PostgreSQL refused the login',
    advice: 'check the user and password in DATABASE_URL',
  },
  {
    codes: ['28000'],
    problem: 'PostgreSQL refused the login',
    advice: "check the user and sslmode in DATABASE_URL, and that the server's pg_hba.conf admits this machine",
  },
  {
    codes: ['3D000'],
    problem: 'PostgreSQL has no such database',
    advice: 'create it, or correct its name in DATABASE_URL',
  },
  {
    codes: ['25006'],
    problem: 'The database is read-only',
    advice:
      'check that DATABASE_URL names the primary and not a replica, and that default_transaction_read_only is off',
  },
  {
    codes: [INSUFFICIENT_PRIVILEGE],
    problem: 'The PostgreSQL role lacks a privilege',
    advice:
      'to migrate it must own the schema onceward and its tables, and otherwise it needs USAGE on the schema and SELECT, INSERT, UPDATE and DELETE on the tables',
  },
  {
    codes: ['53300'],
    problem: 'PostgreSQL has no connection to spare',
    advice: "lower ONCEWARD_POOL_SIZE, or raise the server's or the role's limit",
  },
  {
    message: /^timeout exceeded when trying to connect/,
    problem: 'No connection to the ledger came free',
    advice: 'check that PostgreSQL is answering, and raise ONCEWARD_POOL_SIZE if it is only busy',
  },
];

const UNRECOGNISED: KnownFailure = {
  problem: 'The ledger did not answer',
  advice: 'check that PostgreSQL is running, and check DATABASE_URL if you set it',
};

/** One line that says what went wrong with PostgreSQL and what to do. It never quotes the URL, which has the password. */
export function explainFailure(error: unknown): string {
  const { code = '' } = Object(error) as { code?: string };
  const reason = messageOf(error);
  const known = KNOWN_FAILURES.find(({ codes, message }) => codes?.includes(code) || message?.test(reason));
  const { problem, advice } = known ?? UNRECOGNISED;
  return `${problem} (${reason}): ${advice}.`;
}
