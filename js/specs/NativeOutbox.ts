import { TurboModuleRegistry, type TurboModule } from 'react-native';

/** Every string is JSON, in the protocol of core/protocol/session.h. */
export interface Spec extends TurboModule {
  /** Opens this runtime's session, in place of an earlier one. `onMessages` gets arrays of answers and events. */
  connect(onMessages: (messages: string) => void): void;
  send(command: string, payload: string): void;
  rows(filter: string): string;
  configurePlatform(options: string): void;
}

export default TurboModuleRegistry.get<Spec>('Outbox');
