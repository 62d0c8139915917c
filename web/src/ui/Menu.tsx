import * as Dropdown from "@radix-ui/react-dropdown-menu";
import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { attempt } from "../state/notices";

interface MenuProps {
  trigger: ReactElement;
  onOpen?: () => void;
  children: ReactNode;
}

export function Menu({ trigger, onOpen, children }: MenuProps): ReactNode {
  return (
    <Dropdown.Root modal={false} onOpenChange={(open) => open && onOpen?.()}>
      <Dropdown.Trigger asChild>{trigger}</Dropdown.Trigger>
      <Dropdown.Portal>
        {/* A long menu scrolls, and what scrolls must take the keyboard's focus. */}
        <Dropdown.Content
          className="menu"
          tabIndex={0}
          align="start"
          sideOffset={4}
          collisionPadding={8}
        >
          {children}
        </Dropdown.Content>
      </Dropdown.Portal>
    </Dropdown.Root>
  );
}

export function MenuGroup({ title, children }: { title?: string; children: ReactNode }): ReactNode {
  return (
    <Dropdown.Group aria-label={title}>
      {title && <Dropdown.Label className="heading">{title}</Dropdown.Label>}
      {children}
    </Dropdown.Group>
  );
}

interface ItemProps {
  icon: LucideIcon;
  onSelect: () => unknown;
  disabled?: boolean;
  children: ReactNode;
}

export function MenuItem({ icon: Icon, onSelect, disabled, children }: ItemProps): ReactNode {
  return (
    <Dropdown.Item className="row" disabled={disabled} onSelect={() => attempt(onSelect)}>
      <Icon className="muted" />
      <span className="clip">{children}</span>
    </Dropdown.Item>
  );
}
