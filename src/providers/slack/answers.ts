// What the errors of `chat.postMessage` prove. They come with the status 200.
// Sources: https://docs.slack.dev/reference/methods/chat.postMessage and `@slack/web-api` 8.8.0.
import { textAt, type HttpRules } from '../http/reply';

// Absent on purpose, because Slack does not say that nothing was posted: `fatal_error`, `internal_error`,
// `request_timeout`, `service_unavailable` and `team_added_to_org`.
const REJECTIONS = [
  'access_denied',
  'accesslimited',
  'account_inactive',
  'as_user_not_supported',
  'attachment_payload_limit_exceeded',
  'cannot_reply_to_message',
  'channel_not_found',
  'deprecated_endpoint',
  'ekm_access_denied',
  'enterprise_is_restricted',
  'invalid_arg_name',
  'invalid_arguments',
  'invalid_array_arg',
  'invalid_auth',
  'invalid_blocks',
  'invalid_blocks_format',
  'invalid_charset',
  'invalid_form_data',
  'invalid_metadata_format',
  'invalid_metadata_schema',
  'invalid_post_type',
  'is_archived',
  'markdown_text_conflict',
  'message_limit_exceeded',
  'messages_tab_disabled',
  'metadata_must_be_sent_from_app',
  'metadata_too_large',
  'method_deprecated',
  'missing_file_data',
  'missing_post_type',
  'missing_scope',
  'msg_blocks_too_long',
  'msg_too_long',
  'no_permission',
  'no_text',
  'not_allowed_token_type',
  'not_authed',
  'not_in_channel',
  'restricted_action',
  'restricted_action_non_threadable_channel',
  'restricted_action_read_only_channel',
  'restricted_action_thread_locked',
  'restricted_action_thread_only_channel',
  'team_access_not_granted',
  'team_not_found',
  'token_expired',
  'token_revoked',
  'too_many_attachments',
  'too_many_contact_cards',
  'two_factor_setup_required',
];

// `org_login_required` lasts while the workspace is being migrated.
const DEFERRALS = ['org_login_required', 'rate_limited', 'ratelimited'];

export const slackAnswers = {
  requestIdHeader: 'X-Slack-Req-Id',
  rejected: ({ status, body }) => status < 500 && REJECTIONS.includes(textAt(body, 'error')),
  retryable: ({ status, body }) => status === 429 || (status < 500 && DEFERRALS.includes(textAt(body, 'error'))),
} satisfies Partial<HttpRules>;
