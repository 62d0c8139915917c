//! Values that come from the clock.

use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;

use super::{Clock, Resolver};
use crate::kernels::calendar::{self, SpecialDate};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types;
use crate::value::Value;

impl Resolver<'_> {
    pub fn now(&mut self) -> Value {
        self.read_clock(Clock::Instant)
    }

    pub(super) fn read_clock(&mut self, reading: Clock) -> Value {
        if reading == Clock::Date {
            return self.days_from_today(0);
        }
        self.effects.clock = self.effects.clock.max(reading);
        Value::literal(types::timestamp_value(self.now.timestamp_micros()))
    }

    fn days_from_today(&mut self, days: i32) -> Value {
        self.effects.clock = self.effects.clock.max(Clock::Date);
        let local = self.dialect.zone.to_local(self.now.timestamp_micros());
        let today = local.and_then(calendar::datetime).map(|time| time.date());
        self.effects.dates.extend(today);
        Value::literal(ScalarValue::Date32(
            today.map(|today| calendar::days(today) + days),
        ))
    }

    /// A constant such as `'today'` or `'10:30'`, as a date or time of type `to`. None for any other.
    pub(super) fn special_time(&mut self, text: &Expr, to: &DataType) -> Option<Value> {
        let ExprKind::Literal(ScalarValue::Utf8(Some(text))) = &*text.kind else {
            return None;
        };
        if !types::is_datetime(to) {
            return None;
        }
        let value = match SpecialDate::parse(text) {
            Some(SpecialDate::Epoch) if *to == types::timestamp() => {
                Value::literal(types::timestamp_value(0))
            }
            Some(SpecialDate::Epoch) => Value::literal(ScalarValue::Date32(Some(0))),
            Some(SpecialDate::Now) if *to == DataType::Date32 => self.days_from_today(0),
            Some(SpecialDate::Now) => self.now(),
            Some(SpecialDate::DaysFromToday(days)) => self.days_from_today(days),
            None if *to == types::timestamp() && calendar::is_time_of_day(text) => {
                self.read_clock(Clock::Date);
                Value::literal(text.as_str())
            }
            None => return None,
        };
        Some(value.cast(to, self.dialect))
    }
}
